#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "hutch/fd.h"

// The binary form of Hutch's messages and saved state: little-endian numbers, and strings and
// lists behind a 32-bit count. A structure takes part by listing its fields in one function:
//
//   struct Resize {
//     uint16_t rows = 0;
//     uint16_t columns = 0;
//     static void fields(auto& self, auto& codec) { codec(self.rows, self.columns); }
//   };
//
// An Fd field travels beside the bytes, in a packet of a Unix socket.

namespace hutch {

static_assert(std::endian::native == std::endian::little);

template <typename T>
concept Scalar = std::is_arithmetic_v<T> || std::is_enum_v<T>;

// Appends values to a buffer, and collects the descriptors among them.
class Encoder {
 public:
  template <typename... Values>
  void operator()(const Values&... values) {
    (put(values), ...);
  }

  // Bytes with no count before them.
  void put_raw(Bytes bytes) { buffer_.append(to_string_view(bytes)); }

  Bytes bytes() const { return to_bytes(buffer_); }
  std::span<const int> fds() const { return fds_; }
  std::string take() { return std::move(buffer_); }

 private:
  void put(const Scalar auto& value) { put_raw(bytes_of(value)); }
  void put(std::string_view text);
  void put(const Fd& fd);

  template <typename T>
  void put(const std::vector<T>& items) {
    put(static_cast<uint32_t>(items.size()));
    for (const T& item : items) {
      put(item);
    }
  }

  template <typename T>
  void put(const std::optional<T>& value) {
    put(value.has_value());
    if (value) {
      put(*value);
    }
  }

  template <typename T>
    requires requires(const T& value, Encoder& encoder) { T::fields(value, encoder); }
  void put(const T& value) {
    T::fields(value, *this);
  }

  std::string buffer_;
  std::vector<int> fds_;
};

// Reads what an Encoder wrote. Input that is cut short throws kMalformedData, and what is allocated
// is in proportion to the input. The caller checks the range of numbers and enumerations.
class Decoder {
 public:
  explicit Decoder(Bytes input, std::span<Fd> fds = {}) : rest_(input), fds_(fds) {}

  template <typename... Values>
  void operator()(Values&... values) {
    (read(values), ...);
  }

  template <typename T>
  T get() {
    T value{};
    read(value);
    return value;
  }

  // A view of the next bytes of the input.
  Bytes take_raw(size_t size);
  void get_raw(MutableBytes target);

  size_t remaining() const { return rest_.size(); }
  void expect_end() const;

 private:
  void read(Scalar auto& value) { get_raw(mutable_bytes_of(value)); }
  void read(bool& value) { value = get<uint8_t>() != 0; }
  void read(std::string& text);
  void read(Fd& fd);

  template <typename T>
  void read(std::vector<T>& items) {
    items.clear();
    for (auto left = get<uint32_t>(); left > 0; --left) {
      items.push_back(get<T>());
    }
  }

  template <typename T>
  void read(std::optional<T>& value) {
    value.reset();
    if (get<bool>()) {
      value = get<T>();
    }
  }

  template <typename T>
    requires requires(T& value, Decoder& decoder) { T::fields(value, decoder); }
  void read(T& value) {
    T::fields(value, *this);
  }

  Bytes rest_;
  std::span<Fd> fds_;
};

template <typename... Values>
std::string encode(const Values&... values) {
  Encoder encoder;
  encoder(values...);
  return encoder.take();
}

// Decodes an input that holds one value and nothing else.
template <typename T>
T decode(Bytes input) {
  Decoder decoder(input);
  T value = decoder.get<T>();
  decoder.expect_end();
  return value;
}

}  // namespace hutch
