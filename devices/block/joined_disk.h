#pragma once

#include <deque>
#include <span>
#include <vector>

#include "devices/block/disk.h"
#include "devices/block/io_ring.h"
#include "hutch/fd.h"

namespace hutch::devices {

// A read-only disk that is several files, one after another: an image and the layers that it shares
// with other images.
class JoinedDisk : public Disk {
 public:
  JoinedDisk(IoRing& ring, std::span<const Fd> files);

  Shape shape() const override { return {.size = starts_.back(), .read_only = true}; }
  Task read(Range range, virtio::Writer& target) override;
  // The device refuses a write before it comes here, so these have nothing to do.
  Task write(Range /*range*/, virtio::Reader& /*source*/) override { co_return; }
  Task zero(Range /*range*/) override { co_return; }
  Task flush() override { co_return; }

 private:
  std::deque<IoRing::File> files_;
  // Where each file starts, and then where the last ends.
  std::vector<uint64_t> starts_{0};
};

}  // namespace hutch::devices
