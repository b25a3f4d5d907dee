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

// The guest's RAM and ROM, as devices see them. The guest can change any byte of RAM at any time,
// so a value is copied out once and then checked.
class GuestMemory {
 public:
  struct Region {
    GuestAddress start;
    MutableBytes bytes;
  };

  // Memory that neither the guest nor a device can write. It may be empty.
  struct Rom {
    GuestAddress start;
    Bytes bytes;
  };

  // Gives whole pages back to the host. What they hold afterwards is undefined.
  using Discarder = std::function<void(MutableBytes pages)>;

  explicit GuestMemory(std::vector<Region> regions, Discarder discarder = {}, Rom rom = {});

  // Returns nullopt unless the whole range lies in one region.
  std::optional<MutableBytes> slice(GuestAddress start, uint64_t size) const;
  // The same for reading alone, so the range may be in the ROM too.
  std::optional<Bytes> view(GuestAddress start, uint64_t size) const;

  // For addresses that the host chose. Throws if they are not in RAM.
  void write(GuestAddress start, Bytes data) const;

  // Discards the whole pages within `bytes`, which came from slice().
  void discard(MutableBytes bytes) const;

  const std::vector<Region>& regions() const { return regions_; }
  const Rom& rom() const { return rom_; }

 private:
  std::vector<Region> regions_;
  Discarder discarder_;
  Rom rom_;
};

}  // namespace hutch
