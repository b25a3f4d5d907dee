#include "sandbox/drive.h"

#include <fcntl.h>

#include <thread>

#include "base/fail.h"
#include "base/file.h"
#include "base/file_format.h"
#include "base/io.h"

namespace hutch {
namespace {

// The kernel keeps the files of a machine that has just ended for a moment.
constexpr auto kTimeToLetGo = std::chrono::seconds(2);
constexpr auto kDriveRetryInterval = std::chrono::milliseconds(20);

// QEMU and Cloud Hypervisor take this kind of lock too, which flock(2) would not notice.
void lock_drive(int file, const MachineOptions::Drive& drive) {
  const struct flock lock{.l_type = static_cast<short>(drive.read_only ? F_RDLCK : F_WRLCK)};
  const Deadline deadline = Clock::now() + kTimeToLetGo;
  while (::fcntl(file, F_OFD_SETLK, &lock) < 0) {
    if (errno != EAGAIN) {
      check(-1, "lock {}", drive.path.native());
    }
    if (Clock::now() > deadline) {
      fail(ErrorCode::kConflict,
           "the drive {} is in use, and has one writer or any number of readers. Give each machine "
           "a copy, or make it read-only in all",
           drive.path.native());
    }
    std::this_thread::sleep_for(kDriveRetryInterval);
  }
}

// No format is ever interpreted, since a guest can write any header to a raw disk.
void require_raw(int file, const Path& path) {
  const std::optional<FileFormat> format = recognize_format(file);
  if (format && format->kind != FileFormat::Kind::kOther) {
    const bool is_image = format->kind == FileFormat::Kind::kDiskImage;
    fail(ErrorCode::kInvalidArgument,
         "the drive {} is {}, and drives are raw. {}. If it is raw after all, write :raw after it",
         path.native(), format->description,
         is_image ? "`qemu-img convert -O raw` converts it" : "Decompress it");
  }
}

}  // namespace

Fd open_drive(const MachineOptions::Drive& drive) {
  Fd file = open_file(drive.path, drive.read_only ? O_RDONLY : O_RDWR);
  if (!drive.is_known_to_be_raw) {
    require_raw(file.get(), drive.path);
  }
  lock_drive(file.get(), drive);
  return file;
}

}  // namespace hutch
