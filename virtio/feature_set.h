#pragma once

#include <cstdint>

namespace hutch::virtio {

// A set of feature bits, which are named by their numbers as in <linux/virtio_*.h>.
class Features {
 public:
  constexpr Features() = default;
  constexpr explicit Features(uint64_t bits) : bits_(bits) {}

  template <typename... Bit>
  static constexpr Features of(Bit... bit) {
    return Features(((uint64_t{1} << bit) | ...));
  }

  constexpr uint64_t bits() const { return bits_; }
  constexpr bool has(unsigned bit) const { return contains(of(bit)); }
  constexpr bool contains(Features other) const { return (other.bits_ & ~bits_) == 0; }
  constexpr Features operator|(Features other) const { return Features(bits_ | other.bits_); }

 private:
  uint64_t bits_ = 0;
};

// The features that belong to no one device (virtio 1.2, 6).
inline constexpr unsigned kIndirectDescriptors = 28;
inline constexpr unsigned kEventIndex = 29;
inline constexpr unsigned kVersion1 = 32;

}  // namespace hutch::virtio
