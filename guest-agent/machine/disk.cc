#include "guest-agent/machine/disk.h"

#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/statfs.h>

#include <thread>

#include "base/fail.h"
#include "base/io.h"
#include "base/size.h"
#include "guest-agent/files/paths.h"

namespace hutch::agent {
namespace {

// From <linux/ext4.h>, which Linux 6.1's headers lack.
constexpr unsigned long kResizeFileSystem = _IOW('f', 16, uint64_t);

// Background work on a disk would make every snapshot and every idle sandbox cost more.
constexpr const char* kOptions = "discard,noinit_itable,no_prefetch_block_bitmaps";

}  // namespace

void mount_at(const Path& point, const char* source, const char* type, unsigned long flags,
              const char* options) {
  make_directories(point);
  check(::mount(source, point.c_str(), type, flags, options), "mount {} ({}) at {}", source, type,
        point.native());
}

Disk::Disk(const Path& device, const Path& point, bool read_only)
    : device_(open_file(device, O_RDONLY)) {
  mount_at(point, device.c_str(), "ext4", read_only ? MS_RDONLY : MS_NOATIME, kOptions);
  root_ = open_file(point, O_RDONLY | O_DIRECTORY);
}

uint64_t Disk::device_size() const {
  uint64_t size = 0;
  check(::ioctl(device_.get(), BLKGETSIZE64, &size), "read the disk's size");
  return size;
}

// statfs() leaves out the file system's own blocks, so this asks the superblock: s_blocks_count_lo.
uint64_t Disk::block_count() const {
  constexpr uint64_t kOffset = 1024 + 4;
  uint32_t count = 0;
  read_at(device_.get(), kOffset, mutable_bytes_of(count));
  return count;
}

void Disk::await_device_size(uint64_t size) const {
  const Deadline deadline = Clock::now() + std::chrono::seconds(30);
  while (device_size() < size) {
    if (Clock::now() > deadline) {
      fail(ErrorCode::kTimeout, "the guest sees a disk of {}, and not of {}",
           format_size(device_size()), format_size(size));
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

void Disk::grow() const {
  struct statfs status{};
  check(::fstatfs(root(), &status), "read the disk's block size");
  uint64_t blocks = device_size() / status.f_bsize;
  if (blocks <= block_count()) {
    return;
  }
  // With noinit_itable the resize itself would write zeros over all the new inode tables: see
  // ext4_setup_next_flex_gd() in fs/ext4/resize.c.
  set_option("init_itable");
  const int error_number = ::ioctl(root(), kResizeFileSystem, &blocks) < 0 ? errno : 0;
  set_option("noinit_itable");
  if (error_number != 0) {
    fail_errno(error_number, fmt::format("grow the disk to {}", format_size(device_size())));
  }
}

void Disk::set_option(const char* name) const {
  const Fd context(check(::fspick(root(), "", FSPICK_EMPTY_PATH | FSPICK_CLOEXEC), "set {}", name));
  check(::fsconfig(context.get(), FSCONFIG_SET_FLAG, name, nullptr, 0), "set {}", name);
  check(::fsconfig(context.get(), FSCONFIG_CMD_RECONFIGURE, nullptr, nullptr, 0), "set {}", name);
}

}  // namespace hutch::agent
