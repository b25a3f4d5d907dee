#include "devices/block/file_disk.h"

#include <unistd.h>

#include "base/fail.h"

namespace hutch::devices {
namespace {

// fstat(2) gives no size for a block device. The ring's reads and writes ignore the position.
uint64_t size_in_whole_sectors(int file) {
  const off_t size = check(::lseek(file, 0, SEEK_END), "find the size of a disk");
  return size - (size % kSectorSize);
}

}  // namespace

FileDisk::FileDisk(IoRing& ring, Fd file, bool read_only)
    : shape_{.size = size_in_whole_sectors(file.get()), .read_only = read_only},
      file_(ring, file.get()) {}

Task FileDisk::read(Range range, virtio::Writer& target) {
  co_await file_.read(range.offset, target.vectors(range.size));
  target.skip(range.size);
}

Task FileDisk::write(Range range, virtio::Reader& source) {
  co_await file_.write(range.offset, source.vectors(range.size));
  source.skip(range.size);
}

// If the host's file system cannot punch holes, the request is answered as unsupported, and the
// guest's kernel writes the zeros itself.
Task FileDisk::zero(Range range) {
  return file_.punch_hole(range.offset, range.size);
}

Task FileDisk::flush() {
  return file_.sync();
}

}  // namespace hutch::devices
