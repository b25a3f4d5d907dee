#pragma once

#include <cstdint>
#include <span>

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

  // The files one after another, read-only, starting at a multiple of `alignment` and padded with
  // zeros to the next. Each but the last must be whole pages.
  static Mapping of_files(std::span<const int> fds, size_t alignment);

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
