#include "devices/block/joined_disk.h"

#include <algorithm>

#include "base/file.h"

namespace hutch::devices {

JoinedDisk::JoinedDisk(IoRing& ring, std::span<const Fd> files) {
  for (const Fd& file : files) {
    files_.emplace_back(ring, file.get());
    starts_.push_back(starts_.back() + file_size(file.get()));
  }
}

Task JoinedDisk::read(Range range, virtio::Writer& target) {
  const uint64_t end = range.offset + range.size;
  for (uint64_t offset = range.offset; offset < end;) {
    const size_t index = std::ranges::upper_bound(starts_, offset) - starts_.begin() - 1;
    const uint64_t size = std::min(end, starts_.at(index + 1)) - offset;
    co_await files_[index].read(offset - starts_[index], target.vectors(size));
    target.skip(size);
    offset += size;
  }
}

}  // namespace hutch::devices
