#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <type_traits>

namespace hutch {

// Views of memory. Bytes that are owned live in a std::string, which need not hold text.
using Bytes = std::span<const std::byte>;
using MutableBytes = std::span<std::byte>;

inline Bytes to_bytes(std::string_view text) {
  return std::as_bytes(std::span(text));
}

inline MutableBytes to_mutable_bytes(std::span<char> text) {
  return std::as_writable_bytes(text);
}

inline std::string_view to_string_view(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// The bytes of a plain structure, such as one of the kernel's.
template <typename T>
  requires std::is_trivially_copyable_v<T>
Bytes bytes_of(const T& value) {
  return std::as_bytes(std::span(&value, 1));
}

template <typename T>
  requires std::is_trivially_copyable_v<T>
MutableBytes mutable_bytes_of(T& value) {
  return std::as_writable_bytes(std::span(&value, 1));
}

}  // namespace hutch
