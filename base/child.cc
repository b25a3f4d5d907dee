#include "base/child.h"

#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "base/fail.h"
#include "base/io.h"
#include "base/text.h"

namespace hutch {
namespace {

std::vector<std::string> environment_with(const std::vector<std::string>& settings) {
  std::vector<std::string> entries = settings;
  for (char** next = environ; *next != nullptr; ++next) {
    const std::string_view entry = *next;
    const auto replaces = [name = entry.substr(0, entry.find('=') + 1)](
                              const std::string& setting) { return setting.starts_with(name); };
    if (std::ranges::none_of(settings, replaces)) {
      entries.emplace_back(entry);
    }
  }
  return entries;
}

// What posix_spawn() does between the fork and the exec.
class SpawnPlan {
 public:
  explicit SpawnPlan(const Launch& launch) {
    // Duplicate each source above the targets, so that no dup2() overwrites a later source.
    const int count = static_cast<int>(launch.fds.size());
    for (const int fd : launch.fds) {
      sources_.emplace_back(check(::fcntl(fd, F_DUPFD_CLOEXEC, count), "duplicate a descriptor"));
    }
    ::posix_spawn_file_actions_init(&actions_);
    for (int target = 0; target < count; ++target) {
      ::posix_spawn_file_actions_adddup2(&actions_, sources_[target].get(), target);
    }
    ::posix_spawn_file_actions_addclosefrom_np(&actions_, count);
    if (!launch.directory.empty()) {
      ::posix_spawn_file_actions_addchdir_np(&actions_, launch.directory.c_str());
    }

    sigset_t signals;
    ::posix_spawnattr_init(&attributes_);
    ::sigemptyset(&signals);
    ::posix_spawnattr_setsigmask(&attributes_, &signals);
    ::sigfillset(&signals);
    ::posix_spawnattr_setsigdefault(&attributes_, &signals);
    ::posix_spawnattr_setflags(&attributes_,
                               POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  }

  SpawnPlan(const SpawnPlan&) = delete;
  SpawnPlan& operator=(const SpawnPlan&) = delete;

  ~SpawnPlan() {
    ::posix_spawnattr_destroy(&attributes_);
    ::posix_spawn_file_actions_destroy(&actions_);
  }

  pid_t spawn(const Launch& launch) const {
    const std::vector<std::string>& arguments = launch.arguments;
    const std::vector<std::string> environment =
        launch.inherits_environment ? environment_with(launch.environment) : launch.environment;
    pid_t pid = 0;
    const int error =
        ::posix_spawnp(&pid, arguments.at(0).c_str(), &actions_, &attributes_,
                       to_pointers(arguments).data(), to_pointers(environment).data());
    if (error != 0) {
      fail_errno(error, "run " + arguments.front());
    }
    return pid;
  }

 private:
  std::vector<Fd> sources_;
  posix_spawn_file_actions_t actions_{};
  posix_spawnattr_t attributes_{};
};

}  // namespace

std::vector<char*> to_pointers(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  for (const std::string& word : words) {
    pointers.push_back(const_cast<char*>(word.c_str()));
  }
  pointers.push_back(nullptr);
  return pointers;
}

Child::Child(const Launch& launch)
    : pid_(SpawnPlan(launch).spawn(launch)),
      pidfd_(static_cast<int>(check(::syscall(SYS_pidfd_open, pid_, 0), "watch a process"))) {}

Child::~Child() {
  if (!status_ && !detached_) {
    signal_group(SIGKILL);
    retry_interrupted([&] { return ::waitpid(pid_, nullptr, 0); });
  }
}

void Child::signal_group(int signal) const {
  // Once the process has been reaped, its pid may belong to another process.
  if (!status_) {
    ::killpg(pid_, signal);
  }
}

int Child::wait() {
  if (!status_) {
    int status = 0;
    check(retry_interrupted([&] { return ::waitpid(pid_, &status, 0); }), "wait for a process");
    status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  return *status_;
}

void run_tool(const std::vector<std::string>& arguments, const std::vector<int>& extra_fds) {
  const Fd nothing = open_file("/dev/null", O_RDONLY);
  const Fd output = make_memory_file("");
  Launch launch{.arguments = arguments, .fds = {nothing.get(), output.get(), output.get()}};
  launch.fds.insert(launch.fds.end(), extra_fds.begin(), extra_fds.end());
  if (Child(launch).wait() != 0) {
    fail(ErrorCode::kInternal, "{} failed: {}", arguments.front(), last_lines(output.get()));
  }
}

std::string last_lines(int log) {
  constexpr uint64_t kMostBytes = 3000;
  const uint64_t size = file_size(log);
  std::string text(std::min(size, kMostBytes), '\0');
  read_at(log, size - text.size(), to_mutable_bytes(text));
  if (size > kMostBytes) {
    text.erase(0, text.find('\n'));
  }
  return std::string(trim(text));
}

}  // namespace hutch
