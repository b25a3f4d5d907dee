#pragma once

#include "devices/block/disk.h"
#include "devices/block/io_ring.h"
#include "hutch/fd.h"

namespace hutch::devices {

// A disk that is the raw bytes of one file or block device: an image or a volume. Its size is the
// file's, less any part of a sector at the end.
class FileDisk : public Disk {
 public:
  FileDisk(IoRing& ring, Fd file, bool read_only);

  Shape shape() const override { return shape_; }
  Task read(Range range, virtio::Writer& target) override;
  Task write(Range range, virtio::Reader& source) override;
  Task zero(Range range) override;
  Task flush() override;

 private:
  Shape shape_;
  IoRing::File file_;
};

}  // namespace hutch::devices
