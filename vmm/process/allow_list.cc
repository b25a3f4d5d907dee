// The system calls that a running monitor may make. This is a program that the build runs: it
// writes the compiled filter as C++, so that no monitor spends its start on libseccomp.

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/if_tun.h>
#include <linux/io_uring.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <memory>

#include "base/file.h"
#include "base/io.h"
#include "layers/pagemap.h"
#include "vmm/kvm/kvm.h"
#include "vmm/x86/allowed_ioctls.h"

namespace hutch::vmm {
namespace {

// Allowed with any arguments. None of these opens anything outside the process. glibc does fstat
// with newfstatat, which takes a path, but the monitor's root is empty.
constexpr std::array kCalls{
    // Descriptors that it was given.
    "read", "readv", "pread64", "write", "writev", "pwrite64", "lseek", "fstat", "newfstatat",
    "close", "close_range", "accept4", "recvmsg", "recvfrom", "sendmsg", "sendto", "shutdown",
    "io_uring_enter", "vmsplice",
    // Waiting.
    "epoll_ctl", "epoll_wait", "eventfd2", "timerfd_create", "timerfd_settime", "futex",
    "restart_syscall", "clock_gettime",
    // libstdc++ yields while it waits for a std::stop_token's lock.
    "sched_yield",
    // Memory.
    "brk", "munmap", "mremap",
    // Its own threads, which may still be starting. It is alone in its PID namespace.
    "getpid", "gettid", "tgkill", "rt_sigprocmask", "rt_sigreturn", "rseq", "set_robust_list",
    "exit", "exit_group",
    // The generation ID.
    "getrandom"};

// For running the machine, saving it, and adding a disk or a TAP. Neither these nor kArchIoctls can
// change its memory map or set its state.
constexpr auto kIoctls = std::to_array<unsigned long>({
    KVM_RUN,
    kPreFaultMemory,
    KVM_CHECK_EXTENSION,
    KVM_IRQFD,
    KVM_IOEVENTFD,
    TUNSETVNETHDRSZ,
    TUNSETOFFLOAD,
    Pagemap::kScanRequest,
});

class Filter {
 public:
  Filter() {
    // A binary search over the calls, in place of a list.
    verify(::seccomp_attr_set(context_.get(), SCMP_FLTATR_CTL_OPTIMIZE, 2));
    verify(::seccomp_attr_set(context_.get(), SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS));
  }

  void allow(const char* call, std::span<const scmp_arg_cmp> conditions = {}) {
    verify(::seccomp_rule_add_array(context_.get(), SCMP_ACT_ALLOW,
                                    ::seccomp_syscall_resolve_name(call), conditions.size(),
                                    conditions.data()));
  }

  // Where the argument's bits under `mask` are `value`. The kernel reads most as 32 bits.
  void allow_if(const char* call, unsigned argument, uint64_t value, uint64_t mask = UINT32_MAX) {
    allow(call, std::array{scmp_arg_cmp{argument, SCMP_CMP_MASKED_EQ, mask, value}});
  }

  std::vector<sock_filter> compile() const {
    const Fd file = make_memory_file("");
    verify(::seccomp_export_bpf(context_.get(), file.get()));
    std::vector<sock_filter> program(file_size(file.get()) / sizeof(sock_filter));
    read_at(file.get(), 0, std::as_writable_bytes(std::span(program)));
    return program;
  }

 private:
  static void verify(int result) {
    if (result < 0) {
      fail_errno(-result, "make the seccomp filter");
    }
  }

  std::unique_ptr<void, void (*)(void*)> context_{::seccomp_init(SCMP_ACT_KILL_PROCESS),
                                                  ::seccomp_release};
};

std::vector<sock_filter> make_filter() {
  Filter filter;
  for (const char* call : kCalls) {
    filter.allow(call);
  }
  for (const unsigned long request : kIoctls) {
    filter.allow_if("ioctl", 1, request);
  }
  for (const unsigned long request : kArchIoctls) {
    filter.allow_if("ioctl", 1, request);
  }
  for (const int command : {F_GETFL, F_SETFL, F_OFD_SETLK}) {
    filter.allow_if("fcntl", 1, command);
  }
  for (const int advice : {MADV_COLD, MADV_DONTNEED, MADV_HUGEPAGE, MADV_NOHUGEPAGE,
                           MADV_POPULATE_READ, MADV_POPULATE_WRITE}) {
    filter.allow_if("madvise", 2, advice);
  }
  filter.allow_if("mmap", 2, 0, PROT_EXEC);
  // glibc's fork(), for a capture. The child keeps this filter and every namespace.
  filter.allow_if("clone", 0, CLONE_CHILD_CLEARTID | CLONE_CHILD_SETTID | SIGCHLD, UINT64_MAX);
  filter.allow_if("prctl", 0, PR_SET_NAME);
  // There is no io_uring_setup: a new ring would have no restrictions.
  filter.allow_if("io_uring_register", 1, IORING_REGISTER_FILES_UPDATE);
  return filter.compile();
}

void print_source() {
  std::puts("#include \"vmm/process/seccomp.h\"\n\nstatic const sock_filter kProgram[] = {");
  for (const sock_filter& step : make_filter()) {
    std::printf("    {%#x, %d, %d, %#x},\n", step.code, step.jt, step.jf, step.k);
  }
  std::puts("};\n\nstd::span<const sock_filter> hutch::vmm::allow_list() { return kProgram; }");
}

}  // namespace
}  // namespace hutch::vmm

int main() {
  try {
    hutch::vmm::print_source();
    return 0;
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    return 1;
  }
}
