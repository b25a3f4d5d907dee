#include "tests/faults/faulty_disk.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>

#include "base/fail.h"
#include "base/io.h"

namespace hutch {
namespace {

// The kernel reads it at each system call.
volatile char selector = SYSCALL_DISPATCH_FILTER_ALLOW;
FaultyDisk* active = nullptr;

// No disk or limit on descriptors can fail these calls. malloc() makes some of them, so the handler
// must not allocate while it handles them.
bool is_exempt(long number, long flags) {
  constexpr std::array kExempt{SYS_brk,   SYS_munmap,    SYS_mremap, SYS_madvise,      SYS_close,
                               SYS_futex, SYS_getrandom, SYS_fcntl,  SYS_clock_gettime};
  return std::ranges::count(kExempt, number) > 0 ||
         (number == SYS_mmap && (flags & MAP_ANONYMOUS) != 0);
}

long call_kernel(long number, const std::array<long, 6>& in) {
  const long result = ::syscall(number, in[0], in[1], in[2], in[3], in[4], in[5]);
  return result == -1 ? -errno : result;
}

std::map<uint64_t, std::string> read_sparse(const Path& path) {
  const Fd file = open_file(path, O_RDONLY);
  std::map<uint64_t, std::string> runs;
  for (off_t start = 0, end = 0; (start = ::lseek(file.get(), end, SEEK_DATA)) >= 0;) {
    end = ::lseek(file.get(), start, SEEK_HOLE);
    runs[start].resize(end - start);
    read_at(file.get(), start, to_mutable_bytes(runs[start]));
  }
  return runs;
}

}  // namespace

FaultyDisk::FaultyDisk(const Path& root) : root_(take_as_durable(root)) {
  struct sigaction action{};
  action.sa_sigaction = on_signal;
  action.sa_flags = SA_SIGINFO;
  check(::sigaction(SIGSYS, &action, nullptr), "handle SIGSYS");
  // The C library's return from a handler is a system call too, and must reach the kernel.
  constexpr size_t kTrampolineSize = 16;
  ::sigaction(SIGSYS, nullptr, &action);
  check(::prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, action.sa_restorer,
                kTrampolineSize, &selector),
        "take over system calls");
}

size_t FaultyDisk::run(const std::function<void()>& work, std::optional<Fault> fault) {
  active = this;
  fault_ = fault;
  calls_ = 0;
  selector = SYSCALL_DISPATCH_FILTER_BLOCK;
  work();
  selector = SYSCALL_DISPATCH_FILTER_ALLOW;
  return calls_;
}

void FaultyDisk::on_signal(int /*signal*/, siginfo_t* info, void* context) {
  selector = SYSCALL_DISPATCH_FILTER_ALLOW;
  const int earlier_errno = errno;
  greg_t* const registers = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
  registers[REG_RAX] = active->intercept(
      info->si_syscall, {registers[REG_RDI], registers[REG_RSI], registers[REG_RDX],
                         registers[REG_R10], registers[REG_R8], registers[REG_R9]});
  errno = earlier_errno;
  selector = SYSCALL_DISPATCH_FILTER_BLOCK;
}

long FaultyDisk::intercept(long number, const Arguments& arguments) {
  if (is_exempt(number, arguments[3])) {
    return call_kernel(number, arguments);
  }
  const size_t call = calls_++;
  if (!fault_ || call < fault_->call || (call > fault_->call && !fault_->is_fatal)) {
    return perform(number, arguments);
  }
  if (number == SYS_fsync && !fault_->is_fatal) {
    inode_of(static_cast<int>(arguments[0]))->has_lost_writes = true;
  }
  return -fault_->error;
}

long FaultyDisk::perform(long number, const Arguments& arguments) {
  if (number == SYS_fsync) {
    ++changes_;
    sync(*inode_of(static_cast<int>(arguments[0])), static_cast<int>(arguments[0]));
    return 0;
  }
  const auto name = [&](size_t index, long folder = AT_FDCWD) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return Name{static_cast<int>(folder), reinterpret_cast<const char*>(arguments.at(index))};
  };
  const bool creates =
      number == SYS_openat && (arguments[2] & O_CREAT) != 0 && !inode_at(name(1, arguments[0]));
  const long result = call_kernel(number, arguments);
  if (result < 0) {
    return result;
  }
  const auto make = [&](const Name& made, bool is_new) {
    note_change(made, {{made.path.filename(), inode_at(made, is_new)}});
  };
  const auto remove = [&](const Name& gone) { note_change(gone, {{gone.path.filename(), {}}}); };
  if (creates) {
    make(name(1, arguments[0]), true);
  } else if (number == SYS_mkdir) {
    make(name(0), true);
  } else if (number == SYS_link) {
    make(name(1), false);
  } else if (number == SYS_unlink || number == SYS_rmdir) {
    remove(name(0));
  } else if (number == SYS_unlinkat) {
    remove(name(1, arguments[0]));
  } else if (number == SYS_rename) {
    // The store renames only within a folder.
    note_change(name(1),
                {{name(0).path.filename(), {}}, {name(1).path.filename(), inode_at(name(1))}});
  }
  return result;
}

std::shared_ptr<FaultyDisk::Inode> FaultyDisk::take_as_durable(const Path& path) {
  std::shared_ptr<Inode> inode = inode_at({AT_FDCWD, path}, true);
  if (!inode->is_folder) {
    inode->contents = read_sparse(path);
    return inode;
  }
  for (const Path& child : std::filesystem::directory_iterator(path)) {
    inode->entries[child.filename()] = take_as_durable(child);
  }
  return inode;
}

std::shared_ptr<FaultyDisk::Inode> FaultyDisk::inode_at(const Name& name, bool is_new) {
  struct stat status{};
  if (::fstatat(name.folder, name.path.c_str(), &status, AT_EMPTY_PATH) < 0) {
    return nullptr;
  }
  if (is_new) {
    inodes_[status.st_ino] = std::make_shared<Inode>(Inode{.is_folder = S_ISDIR(status.st_mode)});
  }
  return inodes_.at(status.st_ino);
}

std::shared_ptr<FaultyDisk::Inode> FaultyDisk::inode_of(int file) {
  return inode_at({file, ""});
}

void FaultyDisk::note_change(const Name& name, Entries change) {
  ++changes_;
  inode_at({name.folder, name.path.parent_path()})->unsynced.push_back(std::move(change));
}

void FaultyDisk::sync(Inode& inode, int file) {
  for (const Entries& change : std::exchange(inode.unsynced, {})) {
    for (const auto& [name, child] : change) {
      inode.entries[name] = child;
    }
  }
  if (!inode.is_folder && !inode.has_lost_writes) {
    inode.contents = read_sparse(fmt::format("/proc/self/fd/{}", file));
  }
}

void FaultyDisk::copy_after_power_cut(const Path& target,
                                      const std::function<bool()>& survives) const {
  std::filesystem::remove_all(target);
  copy(*root_, target, survives);
}

void FaultyDisk::copy(const Inode& inode, const Path& target,
                      const std::function<bool()>& survives) {
  if (!inode.is_folder) {
    const Fd file = open_file(target, O_WRONLY | O_CREAT | O_EXCL);
    for (const auto& [offset, run] : inode.contents) {
      write_at(file.get(), offset, to_bytes(run));
    }
    return;
  }
  Entries entries = inode.entries;
  for (const Entries& change : inode.unsynced) {
    for (const auto& [name, child] : survives() ? change : Entries()) {
      entries[name] = child;
    }
  }
  check(::mkdir(target.c_str(), 0700), "make {}", target.native());
  for (const auto& [name, child] : entries) {
    if (child) {
      copy(*child, target / name, survives);
    }
  }
}

}  // namespace hutch
