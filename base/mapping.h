#pragma once

#include <cstdint>

#include "base/bytes.h"

namespace hutch {

// Owns a range of this process's address space.
class Mapping {
 public:
  // Private zeros that cost nothing until they are written.
  static Mapping anonymous(size_t size);

  // Like anonymous(), but starting at a multiple of `alignment`.
  static Mapping aligned(size_t size, size_t alignment);

  // The whole of a file, read-only. The file must not be empty.
  static Mapping of_file(int fd);

  // Like of_file(), but starting at a multiple of `alignment`, and padded with zeros to the next.
  static Mapping of_file(int fd, size_t alignment);

  // The start of a file, writable and shared with all who map it.
  static Mapping shared(int fd, size_t size);

  Mapping(Mapping&& other) noexcept;
  Mapping& operator=(Mapping&& other) noexcept;
  ~Mapping();

  MutableBytes bytes() const { return bytes_; }

 private:
  Mapping(size_t size, int protection, int flags, int fd);

  MutableBytes bytes_;
};

}  // namespace hutch
