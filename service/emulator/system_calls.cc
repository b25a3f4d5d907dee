#include "service/emulator/system_calls.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

#include "base/system_call_filter.h"

namespace hutch::emulator {
namespace {

// Landlock does not cover a file's mode, owner, times or attributes, so no call here changes those.
constexpr std::array kAllowed{
    // Files.
    SYS_access, SYS_close, SYS_dup, SYS_dup2, SYS_dup3, SYS_faccessat, SYS_faccessat2,
    SYS_fadvise64, SYS_fallocate, SYS_fdatasync, SYS_fstat, SYS_fstatfs, SYS_fsync, SYS_getcwd,
    SYS_getdents64, SYS_lseek, SYS_newfstatat, SYS_pread64, SYS_preadv, SYS_preadv2, SYS_pwrite64,
    SYS_pwritev, SYS_pwritev2, SYS_read, SYS_readlink, SYS_readlinkat, SYS_readv, SYS_statfs,
    SYS_statx, SYS_umask, SYS_write, SYS_writev,
    // Memory.
    SYS_brk, SYS_madvise, SYS_membarrier, SYS_mmap, SYS_mprotect, SYS_mremap, SYS_munmap,
    // Waiting.
    SYS_clock_nanosleep, SYS_epoll_create1, SYS_epoll_ctl, SYS_epoll_pwait, SYS_epoll_wait,
    SYS_eventfd2, SYS_futex, SYS_nanosleep, SYS_pipe2, SYS_poll, SYS_ppoll, SYS_pselect6,
    SYS_restart_syscall, SYS_sched_yield, SYS_signalfd4,
    // Its own process. Landlock lets it execute only the program that it already is.
    SYS_arch_prctl, SYS_clock_getres, SYS_clock_gettime, SYS_execve, SYS_exit, SYS_exit_group,
    SYS_getegid, SYS_geteuid, SYS_getgid, SYS_getpid, SYS_getrandom, SYS_gettid, SYS_gettimeofday,
    SYS_getuid, SYS_rseq, SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigreturn,
    SYS_rt_sigtimedwait, SYS_sched_getaffinity, SYS_set_robust_list, SYS_set_tid_address,
    SYS_sigaltstack, SYS_sysinfo, SYS_time, SYS_uname,
    // The sockets that it has.
    SYS_bind, SYS_connect, SYS_getpeername, SYS_getsockname, SYS_getsockopt, SYS_recvfrom,
    SYS_recvmsg, SYS_sendmsg, SYS_sendto, SYS_setsockopt, SYS_shutdown};

}  // namespace

void filter_system_calls(bool network) {
  SystemCallFilter filter;
  for (const int call : kAllowed) {
    filter.answer(call, SECCOMP_RET_ALLOW);
  }
  // After any other error, overlayfs refuses to copy a shared file up (ovl_copy_xattr() in Linux).
  for (const int call : {SYS_lgetxattr, SYS_llistxattr}) {
    filter.answer(call, SECCOMP_RET_ERRNO | EOPNOTSUPP);
  }
  // Before Linux 6.2, Landlock lets a file that may be read be opened with O_TRUNC.
  filter.allow_if(SYS_openat, 2, 0, O_TRUNC);
  filter.allow_if(SYS_clone, 0, CLONE_THREAD, CLONE_THREAD);
  filter.allow_if(SYS_tgkill, 0, ::getpid());
  filter.allow_if(SYS_prlimit64, 0, 0);
  for (const int option : {PR_GET_NAME, PR_SET_NAME, PR_SET_TIMERSLACK}) {
    filter.allow_if(SYS_prctl, 0, option);
  }
  // Not F_SETOWN, which sends signals to another process.
  for (const int command : {F_DUPFD, F_DUPFD_CLOEXEC, F_GETFD, F_SETFD, F_GETFL, F_SETFL}) {
    filter.allow_if(SYS_fcntl, 1, command);
  }
  for (const int request : {FIONBIO, FIONREAD}) {
    filter.allow_if(SYS_ioctl, 1, request);
  }
  if (network) {
    filter.allow_if(SYS_socket, 0, AF_INET);
  }
  filter.apply();
}

}  // namespace hutch::emulator
