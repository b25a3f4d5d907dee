#include "guest-agent/files/durability.h"

#include <linux/fiemap.h>
#include <linux/fs.h>
#include <sys/ioctl.h>

#include "guest-agent/files/paths.h"

namespace hutch::agent {

// FIEMAP_FLAG_SYNC is used for its side effect, which is to write the data out: see fiemap_prep()
// in fs/ioctl.c. fdatasync() would also commit the journal and flush the host's disk, and so double
// a write's cost. sync_file_range() does not pass through overlayfs.
void write_back(int file, const Path& path) {
  fiemap request{};
  request.fm_length = 1;
  request.fm_flags = FIEMAP_FLAG_SYNC;
  // A file system with no extents, such as tmpfs, has no journal to get ahead of the data either.
  if (::ioctl(file, FS_IOC_FIEMAP, &request) < 0 && errno != EOPNOTSUPP) {
    fail_on(errno, "write", path);
  }
}

// EINVAL means that the file system has nothing to sync.
void sync_open_file(int file, const Path& path) {
  if (::fsync(file) < 0 && errno != EINVAL) {
    fail_on(errno, "sync", path);
  }
}

// For a folder, ext4 commits its whole journal: see ext4_fsync_journal() in fs/ext4/fsync.c.
void sync_folder(const Path& folder) {
  if (const Fd opened{::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)}) {
    sync_open_file(opened.get(), folder);
  } else {
    // The user has no right to read the folder, or it has been moved. Sync everything instead.
    ::sync();
  }
}

void sync_file_system(const Path& path) {
  if (const Fd opened{::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)}) {
    check_on(::syncfs(opened.get()), "sync", path);
  } else {
    ::sync();
  }
}

}  // namespace hutch::agent
