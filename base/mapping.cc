#include "base/mapping.h"

#include <sys/mman.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include "base/fail.h"
#include "base/file.h"
#include "base/size.h"

namespace hutch {

Mapping Mapping::anonymous(size_t size) {
  return {size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1};
}

Mapping Mapping::aligned(size_t size, size_t alignment) {
  Mapping mapping = anonymous(size + alignment);
  const MutableBytes all = mapping.bytes_;
  const auto address = reinterpret_cast<uintptr_t>(all.data());
  const size_t head = round_up(address, alignment) - address;
  mapping.bytes_ = all.subspan(head, size);
  ::munmap(all.data(), head);
  ::munmap(all.subspan(head + size).data(), alignment - head);
  return mapping;
}

Mapping Mapping::of_file(int fd) {
  return {file_size(fd), PROT_READ, MAP_PRIVATE, fd};
}

Mapping Mapping::of_files(std::span<const int> fds, size_t alignment) {
  std::vector<uint64_t> sizes;
  std::ranges::transform(fds, std::back_inserter(sizes), file_size);
  Mapping mapping =
      aligned(round_up(std::reduce(sizes.begin(), sizes.end()), alignment), alignment);
  MutableBytes rest = mapping.bytes_;
  for (size_t index = 0; index < fds.size(); ++index) {
    void* const start =
        ::mmap(rest.data(), sizes[index], PROT_READ, MAP_PRIVATE | MAP_FIXED, fds[index], 0);
    check(start == MAP_FAILED ? -1 : 0, "map {} bytes", sizes[index]);
    rest = rest.subspan(sizes[index]);
  }
  return mapping;
}

Mapping Mapping::shared(int fd, size_t size) {
  return {size, PROT_READ | PROT_WRITE, MAP_SHARED, fd};
}

Mapping::Mapping(size_t size, int protection, int flags, int fd) {
  void* const start = ::mmap(nullptr, size, protection, flags, fd, 0);
  check(start == MAP_FAILED ? -1 : 0, "map {} bytes", size);
  bytes_ = {static_cast<std::byte*>(start), size};
}

Mapping::Mapping(Mapping&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}

Mapping& Mapping::operator=(Mapping&& other) noexcept {
  std::swap(bytes_, other.bytes_);
  return *this;
}

Mapping::~Mapping() {
  if (!bytes_.empty()) {
    ::munmap(bytes_.data(), bytes_.size());
  }
}

}  // namespace hutch
