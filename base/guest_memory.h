#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "base/bytes.h"

namespace hutch {

inline constexpr uint64_t kPageSize = 4096;

// A guest-physical address. It becomes a pointer only through GuestMemory.
enum class GuestAddress : uint64_t {};

constexpr GuestAddress operator+(GuestAddress address, uint64_t offset) {
  return GuestAddress{static_cast<uint64_t>(address) + offset};
}

// The guest's RAM, as devices see it. The guest can change any byte at any time, so a value is
// copied out once and then checked.
class GuestMemory {
 public:
  struct Region {
    GuestAddress start;
    MutableBytes bytes;
  };

  // Gives whole pages back to the host. They read as zeros afterwards.
  using Discarder = std::function<void(MutableBytes pages)>;

  explicit GuestMemory(std::vector<Region> regions, Discarder discarder = {});

  // Returns nullopt unless the whole range lies in one region.
  std::optional<MutableBytes> slice(GuestAddress start, uint64_t size) const;

  // For addresses that the host chose. Throws if they are not in RAM.
  void write(GuestAddress start, Bytes data) const;

  // Discards the whole pages within `bytes`, which came from slice().
  void discard(MutableBytes bytes) const;

  const std::vector<Region>& regions() const { return regions_; }

 private:
  std::vector<Region> regions_;
  Discarder discarder_;
};

}  // namespace hutch
