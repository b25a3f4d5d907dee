#include "base/guest_memory.h"

#include <algorithm>
#include <memory>

#include "base/fail.h"

namespace hutch {

GuestMemory::GuestMemory(std::vector<Region> regions, Discarder discarder)
    : regions_(std::move(regions)), discarder_(std::move(discarder)) {}

std::optional<MutableBytes> GuestMemory::slice(GuestAddress start, uint64_t size) const {
  for (const Region& region : regions_) {
    if (start < region.start) {
      continue;
    }
    const uint64_t offset = static_cast<uint64_t>(start) - static_cast<uint64_t>(region.start);
    // The guest chose both numbers, so their sum could wrap.
    if (offset <= region.bytes.size() && size <= region.bytes.size() - offset) {
      return region.bytes.subspan(offset, size);
    }
  }
  return std::nullopt;
}

void GuestMemory::write(GuestAddress start, Bytes data) const {
  const std::optional<MutableBytes> target = slice(start, data.size());
  if (!target) {
    fail(ErrorCode::kInvalidArgument, "{} bytes at {:#x} do not fit in the guest's memory",
         data.size(), static_cast<uint64_t>(start));
  }
  std::ranges::copy(data, target->begin());
}

void GuestMemory::discard(MutableBytes bytes) const {
  void* start = bytes.data();
  size_t size = bytes.size();
  if (discarder_ && std::align(kPageSize, kPageSize, start, size) != nullptr) {
    discarder_({static_cast<std::byte*>(start), size - size % kPageSize});
  }
}

}  // namespace hutch
