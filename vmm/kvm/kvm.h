#pragma once

// In C++, Debian 12's version of this macro makes KVM's structures too large, and with them the
// numbers of its ioctls wrong. This is the definition of later kernels.
#include <linux/stddef.h>
#undef __DECLARE_FLEX_ARRAY
#define __DECLARE_FLEX_ARRAY(TYPE, NAME) TYPE NAME[0]  // NOLINT(bugprone-reserved-identifier)

#include <linux/kvm.h>
#include <sys/ioctl.h>

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "base/fail.h"
#include "hutch/fd.h"

namespace hutch::vmm {

static_assert(sizeof(kvm_cpuid2) == 8 && sizeof(kvm_xsave) == 4096);

// KVM_PRE_FAULT_MEMORY and its capability, from Linux 6.11. Older headers lack them.
struct PreFaultMemory {
  uint64_t guest_address = 0;
  uint64_t size = 0;
  std::array<uint64_t, 6> reserved{};
};
inline constexpr unsigned long kPreFaultMemory = _IOWR(KVMIO, 0xd5, PreFaultMemory);
inline constexpr int kCanPreFaultMemory = 236;

// An ioctl that must succeed. `action` completes "cannot ...".
template <typename Argument>
int kvm_call(int fd, unsigned long request, Argument argument, std::string_view action) {
  return check(retry_interrupted([&] { return ::ioctl(fd, request, argument); }), "{}", action);
}

// One of KVM's structures that end in a flexible array, with room for `count` entries.
template <typename Header, typename Entry>
class WithEntries {
 public:
  explicit WithEntries(size_t count)
      : words_((sizeof(Header) + count * sizeof(Entry)) / sizeof(uint64_t) + 1), count_(count) {}

  Header* header() { return reinterpret_cast<Header*>(words_.data()); }
  std::span<Entry> entries() { return {reinterpret_cast<Entry*>(header() + 1), count_}; }

 private:
  std::vector<uint64_t> words_;
  size_t count_;
};

// An open /dev/kvm, whose API version has been checked.
class Kvm {
 public:
  Kvm();

  int fd() const { return fd_.get(); }

 private:
  Fd fd_;
};

}  // namespace hutch::vmm
