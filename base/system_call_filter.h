#pragma once

#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/fail.h"

namespace hutch {

// A seccomp program, under which a call that is given no other answer fails with ENOSYS.
class SystemCallFilter {
 public:
  SystemCallFilter() {
    load(offsetof(seccomp_data, arch));
    compare(AUDIT_ARCH_X86_64, 1, 0);
    give(SECCOMP_RET_KILL_PROCESS);
  }

  void answer(uint32_t call, uint32_t verdict) {
    load(offsetof(seccomp_data, nr));
    compare(call, 0, 1);
    give(verdict);
  }

  // If the bits of `mask` in a 32-bit argument are those of `value`.
  void allow_if(uint32_t call, uint32_t argument, uint32_t value, uint32_t mask = UINT32_MAX) {
    load(offsetof(seccomp_data, nr));
    compare(call, 0, 4);
    load(offsetof(seccomp_data, args) + argument * sizeof(uint64_t));
    code_.push_back({.code = BPF_ALU | BPF_AND | BPF_K, .k = mask});
    compare(value, 0, 1);
    give(SECCOMP_RET_ALLOW);
  }

  void apply() {
    give(SECCOMP_RET_ERRNO | ENOSYS);
    const sock_fprog program{.len = static_cast<uint16_t>(code_.size()), .filter = code_.data()};
    // Some kernels would otherwise turn speculation off, which slows the process.
    check(::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, &program),
          "filter system calls");
  }

 private:
  void load(uint32_t offset) { code_.push_back({.code = BPF_LD | BPF_W | BPF_ABS, .k = offset}); }
  void give(uint32_t verdict) { code_.push_back({.code = BPF_RET | BPF_K, .k = verdict}); }

  // Skips one number of instructions or the other.
  void compare(uint32_t value, uint8_t if_equal, uint8_t if_not) {
    code_.push_back({.code = BPF_JMP | BPF_JEQ | BPF_K, .jt = if_equal, .jf = if_not, .k = value});
  }

  std::vector<sock_filter> code_;
};

}  // namespace hutch
