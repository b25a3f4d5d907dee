#include "base/guest_memory.h"

#include <algorithm>
#include <memory>

#include "base/fail.h"

namespace hutch {
namespace {

auto part_of(const auto& region, GuestAddress start, uint64_t size) {
  const uint64_t offset = static_cast<uint64_t>(start) - static_cast<uint64_t>(region.start);
  // The guest chose both numbers, so their sum could wrap.
  const bool is_inside = !region.bytes.empty() && start >= region.start &&
                         offset <= region.bytes.size() && size <= region.bytes.size() - offset;
  return is_inside ? std::optional(region.bytes.subspan(offset, size)) : std::nullopt;
}

}  // namespace

GuestMemory::GuestMemory(std::vector<Region> regions, Discarder discarder, Rom rom)
    : regions_(std::move(regions)), discarder_(std::move(discarder)), rom_(rom) {}

std::optional<MutableBytes> GuestMemory::slice(GuestAddress start, uint64_t size) const {
  for (const Region& region : regions_) {
    if (const std::optional<MutableBytes> bytes = part_of(region, start, size)) {
      return bytes;
    }
  }
  return std::nullopt;
}

std::optional<Bytes> GuestMemory::view(GuestAddress start, uint64_t size) const {
  if (const std::optional<MutableBytes> bytes = slice(start, size)) {
    return *bytes;
  }
  return part_of(rom_, start, size);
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
