#pragma once

#include <type_traits>

#include "base/codec.h"

namespace hutch::vmm {

// One of KVM's structures as a field of saved state. Their layout is part of the kernel's ABI.
template <typename T>
  requires std::is_trivially_copyable_v<T>
struct Raw {
  T value{};

  static void fields(const Raw& self, Encoder& encoder) { encoder.put_raw(bytes_of(self.value)); }
  static void fields(Raw& self, Decoder& decoder) { decoder.get_raw(mutable_bytes_of(self.value)); }
};

}  // namespace hutch::vmm
