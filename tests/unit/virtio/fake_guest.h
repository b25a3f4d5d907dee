#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "base/guest_memory.h"
#include "base/mapping.h"

namespace hutch::virtio {

// A guest's memory with no guest: two regions with a hole between them. A page that faults follows
// each region, so an access past its end stops the test.
class FakeGuest {
 public:
  static constexpr uint64_t kLowSize = 48 << 20;
  static constexpr uint64_t kHighStart = uint64_t{1} << 32;
  static constexpr uint64_t kHighSize = 1 << 20;

  FakeGuest();

  const GuestMemory& memory() const { return memory_; }
  MutableBytes bytes(uint64_t address, size_t size) const;

  template <typename T>
  T& at(uint64_t address) const {
    return *reinterpret_cast<T*>(bytes(address, sizeof(T)).data());
  }

  // From the low region, aligned for any ring.
  uint64_t allocate(size_t size);
  void free(uint64_t address, size_t size) { freed_[size].push_back(address); }

  // What devices have given back to the host.
  const std::vector<MutableBytes>& discarded() const { return discarded_; }

 private:
  Mapping low_;
  Mapping high_;
  GuestMemory memory_;
  uint64_t next_ = kPageSize;
  std::map<size_t, std::vector<uint64_t>> freed_;
  std::vector<MutableBytes> discarded_;
};

}  // namespace hutch::virtio
