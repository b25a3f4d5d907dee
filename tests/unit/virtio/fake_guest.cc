#include "tests/unit/virtio/fake_guest.h"

#include <sys/mman.h>

#include "base/fail.h"

namespace hutch::virtio {
namespace {

Mapping map_with_guard(size_t size) {
  Mapping mapping = Mapping::anonymous(size + kPageSize);
  check(::mprotect(&mapping.bytes()[size], kPageSize, PROT_NONE), "make a guard page");
  return mapping;
}

}  // namespace

FakeGuest::FakeGuest()
    : low_(map_with_guard(kLowSize)),
      high_(map_with_guard(kHighSize)),
      memory_({{GuestAddress{0}, low_.bytes().first(kLowSize)},
               {GuestAddress{kHighStart}, high_.bytes().first(kHighSize)}},
              [this](MutableBytes pages) { discarded_.push_back(pages); }) {}

MutableBytes FakeGuest::bytes(uint64_t address, size_t size) const {
  const std::optional<MutableBytes> found = memory_.slice(GuestAddress{address}, size);
  if (!found) {
    fail(ErrorCode::kInternal, "the test reached outside the fake guest's memory");
  }
  return *found;
}

uint64_t FakeGuest::allocate(size_t size) {
  std::vector<uint64_t>& reusable = freed_[size];
  if (!reusable.empty()) {
    const uint64_t address = reusable.back();
    reusable.pop_back();
    return address;
  }
  const uint64_t alignment = size >= kPageSize ? kPageSize : 16;
  const uint64_t address = (next_ + alignment - 1) / alignment * alignment;
  next_ = address + size;
  return address;
}

}  // namespace hutch::virtio
