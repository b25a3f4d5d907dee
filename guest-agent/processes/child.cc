#include "guest-agent/processes/child.h"

#include <sys/ioctl.h>
#include <sys/syscall.h>

#include <csignal>
#include <system_error>

#include "base/clone.h"
#include "base/fail.h"
#include "base/text.h"

namespace hutch::agent {
namespace {

constexpr int kCannotRun = 126;
constexpr int kNotFound = 127;

// Returns the negated errno on failure.
template <typename A = long, typename B = long, typename C = long>
long raw_syscall(long number, A a = 0, B b = 0, C c = 0, long d = 0) {
  const auto to_register = []<typename T>(T value) {
    if constexpr (std::is_pointer_v<T>) {
      return reinterpret_cast<long>(value);
    } else {
      return static_cast<long>(value);
    }
  };
  const std::array<long, 3> arguments{to_register(a), to_register(b), to_register(c)};
  asm volatile("mov %[d], %%r10; syscall"
               : "+a"(number)
               : "D"(arguments[0]), "S"(arguments[1]), "d"(arguments[2]), [d] "r"(d)
               : "rcx", "r10", "r11", "memory");
  return number;
}

void append_pointers(std::vector<const char*>& pointers, const std::vector<std::string>& texts) {
  pointers.reserve(pointers.size() + texts.size() + 1);
  for (const std::string& text : texts) {
    pointers.push_back(text.c_str());
  }
  pointers.push_back(nullptr);
}

}  // namespace

Child::Child(Launch launch, const StandardStreams& streams, int cgroup)
    : launch_(std::move(launch)),
      streams_{streams.child.in.get(), streams.child.out.get(), streams.child.err.get()},
      has_terminal_(streams.terminal),
      argv_{"/bin/sh"} {
  append_pointers(argv_, launch_.argv);
  append_pointers(environment_, launch_.environment);

  const clone_args arguments{.flags = CLONE_VM | CLONE_INTO_CGROUP,
                             .exit_signal = SIGCHLD,
                             .stack = reinterpret_cast<uintptr_t>(stack_.data()),
                             .stack_size = stack_.size(),
                             .cgroup = static_cast<uint64_t>(cgroup)};
  const auto enter = [](void* self) {
    static_cast<Child*>(self)->set_up();
    static_cast<Child*>(self)->execute();
  };
  const long result = clone_and_call(arguments, enter, this);
  if (result == -EAGAIN) {
    fail(ErrorCode::kLimitExceeded,
         "cannot start the command: the sandbox has too many processes; kill some");
  }
  if (result < 0) {
    fail_errno(static_cast<int>(-result), "start the command");
  }
  pid_ = static_cast<pid_t>(result);
}

void Child::set_up() {
  require(Step::kSetUp, raw_syscall(SYS_setsid));
  for (int target = 0; target < 3; ++target) {
    require(Step::kSetUp, raw_syscall(SYS_dup2, streams_[target], target));
  }
  // Close now, and not through O_CLOEXEC, so that a slow exec holds no other command's pipe open.
  require(Step::kSetUp, raw_syscall(SYS_close_range, 3, ~0U));
  if (has_terminal_) {
    require(Step::kSetUp, raw_syscall(SYS_ioctl, STDIN_FILENO, TIOCSCTTY));
  }
  const uint64_t no_signals = 0;
  require(Step::kSetUp,
          raw_syscall(SYS_rt_sigprocmask, SIG_SETMASK, &no_signals, 0, sizeof no_signals));

  const User& user = launch_.user;
  require(Step::kSetUp, raw_syscall(SYS_setgroups, user.groups.size(), user.groups.data()));
  require(Step::kSetUp, raw_syscall(SYS_setgid, user.gid));
  require(Step::kSetUp, raw_syscall(SYS_setuid, user.uid));
  require(Step::kEnterFolder, raw_syscall(SYS_chdir, launch_.cwd.c_str()));
}

// As execvp() does it.
void Child::execute() {
  long reason = -ENOENT;
  for (const std::string& path : launch_.candidates) {
    long result = raw_syscall(SYS_execve, path.c_str(), &argv_[1], environment_.data());
    if (result == -ENOEXEC) {
      argv_[1] = path.c_str();
      result = raw_syscall(SYS_execve, argv_[0], argv_.data(), environment_.data());
      give_up(Step::kExecute, result == -ENOENT ? -ENOEXEC : result);
    }
    if (result == -EACCES) {
      // EACCES may only mean that a folder in PATH cannot be searched. Report it only if the
      // program is there.
      const bool is_there = raw_syscall(SYS_access, path.c_str(), F_OK) == 0;
      reason = is_there || launch_.candidates.size() == 1 ? result : reason;
    } else if (result != -ENOENT && result != -ENOTDIR) {
      give_up(Step::kExecute, result);
    }
  }
  give_up(Step::kExecute, reason);
}

void Child::require(Step step, long result) {
  if (result < 0) {
    give_up(step, result);
  }
}

void Child::give_up(Step step, long result) {
  failed_step_ = step;
  error_number_ = static_cast<int>(-result);
  raw_syscall(SYS_exit_group, step == Step::kExecute && result == -ENOENT ? kNotFound : kCannotRun);
  __builtin_unreachable();
}

std::string Child::failure() const {
  if (failed_step_ == Step::kNone) {
    return {};
  }
  const std::string reason = std::generic_category().message(error_number_);
  if (failed_step_ == Step::kEnterFolder) {
    return fmt::format("cannot start in the folder {}: {}", quote(launch_.cwd), reason);
  }
  const std::string program = quote(launch_.argv.front());
  if (failed_step_ == Step::kExecute && error_number_ == ENOENT) {
    return fmt::format("{}: command not found", program);
  }
  return fmt::format("cannot run {}: {}", program, reason);
}

}  // namespace hutch::agent
