#include "base/file.h"

#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>

#include "base/cancel.h"
#include "base/fail.h"
#include "base/io.h"
#include "base/random.h"

namespace hutch {

Fd open_file(const Path& path, int flags, mode_t mode) {
  const auto open = [&] { return ::open(path.c_str(), flags | O_CLOEXEC, mode); };
  return Fd(check(retry_interrupted(open), "open {}", path.native()));
}

Fd make_memory_file(std::string_view contents) {
  Fd file(check(::memfd_create("hutch", MFD_CLOEXEC), "make a file in memory"));
  write_at(file.get(), 0, to_bytes(contents));
  return file;
}

uint64_t file_size(int fd) {
  struct stat status{};
  check(::fstat(fd, &status), "read a file's size");
  return status.st_size;
}

uint64_t allocated_size(const Path& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 ? status.st_blocks * S_BLKSIZE : 0;
}

void resize_file(int fd, uint64_t size) {
  check(::ftruncate(fd, static_cast<off_t>(size)), "resize a file to {} bytes", size);
}

std::string read_file(const Path& path) {
  const Fd file = open_file(path, O_RDONLY);
  std::string contents;
  std::array<char, 16384> buffer{};
  while (const size_t count = read_some(file.get(), to_mutable_bytes(buffer))) {
    contents.append(buffer.data(), count);
  }
  return contents;
}

std::optional<std::string> read_file_if_present(const Path& path) try {
  return read_file(path);
} catch (const Error& error) {
  if (error.code() != ErrorCode::kFileNotFound) {
    throw;
  }
  return std::nullopt;
}

bool file_exists(const Path& path) {
  struct stat status{};
  const int result = ::stat(path.c_str(), &status);
  return (result == 0 || errno != ENOENT) && check(result, "look for {}", path.native()) == 0;
}

std::vector<Path> list_folder(const Path& folder) try {
  return {std::filesystem::directory_iterator(folder), std::filesystem::directory_iterator()};
} catch (const std::filesystem::filesystem_error& error) {
  fail_errno(error.code().value(), "list " + folder.native());
}

void rename_file(const Path& from, const Path& to) {
  check(::rename(from.c_str(), to.c_str()), "name {}", to.native());
}

void link_open_file(int fd, const Path& path) {
  const std::string source = fmt::format("/proc/self/fd/{}", fd);
  check(::linkat(AT_FDCWD, source.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW), "make {}",
        path.native());
}

void copy_sparse_file(const Path& from, const Path& to, const std::stop_token& stop) {
  constexpr off_t kMostAtOnce = off_t{256} << 20;
  const Fd source = open_file(from, O_RDONLY);
  const Fd target = open_file(to, O_WRONLY | O_CREAT | O_TRUNC);
  resize_file(target.get(), file_size(source.get()));
  for (off_t position = 0; (position = ::lseek(source.get(), position, SEEK_DATA)) >= 0;) {
    throw_if_cancelled(stop);
    const off_t size = std::min(::lseek(source.get(), position, SEEK_HOLE) - position, kMostAtOnce);
    off_t written = position;
    check(::copy_file_range(source.get(), &position, target.get(), &written, size, 0), "copy {}",
          from.native());
  }
  check(errno == ENXIO ? 0 : -1, "copy {}", from.native());
}

bool remove_file(const Path& path) {
  const int result = ::unlink(path.c_str());
  return (result == 0 || errno != ENOENT) && check(result, "delete {}", path.native()) == 0;
}

void write_file(const Path& path, std::string_view contents) {
  const Fd file = open_file(path, O_WRONLY | O_CREAT | O_TRUNC, 0644);
  try {
    write_all(file.get(), to_bytes(contents));
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", path.native(), error.what());
  }
}

void replace_file(const Path& path, std::string_view contents, Durability durability) {
  const Path draft = fmt::format("{}.{}.draft", path.native(), random_id());
  const Fd file = open_file(draft, O_WRONLY | O_CREAT | O_EXCL);
  try {
    write_all(file.get(), to_bytes(contents));
    if (durability == Durability::kSynced) {
      sync_file(file.get());
    }
    check(::rename(draft.c_str(), path.c_str()), "rename");
  } catch (const Error& error) {
    ::unlink(draft.c_str());
    fail(error.code(), "{}: {}", path.native(), error.what());
  }
  if (durability == Durability::kSynced) {
    sync_directory(path.parent_path());
  }
}

void sync_file(int fd) {
  check(::fsync(fd), "sync a file");
}

void sync_directory(const Path& path) {
  sync_file(open_file(path, O_RDONLY | O_DIRECTORY).get());
}

void make_private_directories(const Path& path) {
  if (path.has_relative_path() && ::access(path.c_str(), F_OK) < 0) {
    make_private_directories(path.parent_path());
    if (::mkdir(path.c_str(), 0700) < 0 && errno != EEXIST) {
      check(-1, "make the folder {}", path.native());
    }
  }
}

bool is_in_memory(const Path& path) {
  struct statfs status{};
  check(::statfs(path.c_str(), &status), "find the file system of {}", path.native());
  return status.f_type == TMPFS_MAGIC || status.f_type == RAMFS_MAGIC;
}

Path executable_path() {
  std::error_code error;
  Path executable = std::filesystem::read_symlink("/proc/self/exe", error);
  if (error) {
    fail_errno(error.value(), "find this program through /proc/self/exe");
  }
  return executable;
}

Path executable_directory() {
  return executable_path().parent_path();
}

Path temporary_directory() {
  std::error_code error;
  Path path = std::filesystem::temp_directory_path(error);
  if (error) {
    fail_errno(error.value(), "use the folder for temporary files, which is $TMPDIR or /tmp");
  }
  return path;
}

}  // namespace hutch
