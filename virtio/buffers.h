#pragma once

#include <sys/uio.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "base/bytes.h"

namespace hutch::virtio {

// A position in a list of buffers that have been checked to lie in guest memory. How the driver
// split its bytes among descriptors makes no difference here (virtio 1.2, 2.7.4).
class Cursor {
 public:
  Cursor() = default;
  explicit Cursor(std::vector<iovec> buffers);

  size_t consumed() const { return consumed_; }
  size_t remaining() const { return remaining_; }

  // The next `size` bytes, or all that remain, for the kernel to copy from or to. Does not move:
  // skip() what the kernel reports.
  std::vector<iovec> vectors(size_t size = SIZE_MAX) const;

  // Adds all that remains, less its first `offset` bytes, to `vectors`. Adjacent buffers are
  // joined.
  void append_to(std::vector<iovec>& vectors, size_t offset = 0) const;

  // Moves on by `size` bytes, or to the end.
  void skip(size_t size);

 protected:
  // Moves over at most `size` adjacent bytes and returns them. Empty only at the end.
  MutableBytes take(size_t size);

 private:
  std::vector<iovec> buffers_;
  size_t current_ = 0;
  size_t consumed_ = 0;
  size_t remaining_ = 0;
};

// The part of a chain that the driver filled. The guest can change those bytes at any moment, so a
// device copies a value out once and checks the copy.
class Reader : public Cursor {
 public:
  using Cursor::Cursor;

  // Fills all of `bytes`, or returns false and stays in place.
  bool read(MutableBytes bytes);

  template <typename T>
  std::optional<T> read() {
    T value{};
    if (!read(mutable_bytes_of(value))) {
      return std::nullopt;
    }
    return value;
  }
};

// The part of a chain that the device fills.
class Writer : public Cursor {
 public:
  using Cursor::Cursor;

  // Writes all of `bytes`, or returns false and stays in place.
  bool write(Bytes bytes);

  // Writes `size` zeros, or as many as fit.
  void write_zeros(size_t size);
};

}  // namespace hutch::virtio
