#pragma once

#include <fcntl.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "hutch/fd.h"
#include "hutch/path.h"

namespace hutch {

// open(2) with O_CLOEXEC.
Fd open_file(const Path& path, int flags, mode_t mode = 0600);

// A file in memory that has no name.
Fd make_memory_file(std::string_view contents);

uint64_t file_size(int fd);
// What a sparse file takes on the disk. 0 if it is missing.
uint64_t allocated_size(const Path& path);
void resize_file(int fd, uint64_t size);
std::string read_file(const Path& path);
// Returns nullopt if there is no such file.
std::optional<std::string> read_file_if_present(const Path& path);

// Unlike std::filesystem's, these throw Error.
bool file_exists(const Path& path);
std::vector<Path> list_folder(const Path& folder);
void rename_file(const Path& from, const Path& to);
// Names a file that was opened with O_TMPFILE.
void link_open_file(int fd, const Path& path);
// Keeps the holes, and makes reflinks on a file system that has them.
void copy_sparse_file(const Path& from, const Path& to, const std::stop_token& stop = {});
// Returns whether the file existed.
bool remove_file(const Path& path);

// Writes in place, as the files of /proc and /sys need.
void write_file(const Path& path, std::string_view contents);

enum class Durability { kCached, kSynced };

// Writes a new file and renames it over `path`, so readers see the old contents or the new, never a
// mix. With kSynced that also holds after a power cut.
void replace_file(const Path& path, std::string_view contents, Durability durability);

void sync_file(int fd);
void sync_directory(const Path& path);

// Makes the folder and any missing parents, for this user alone.
void make_private_directories(const Path& path);

// Whether the file or folder is on a file system whose only storage is RAM and swap.
bool is_in_memory(const Path& path);

// The running executable, and the folder that holds it.
Path executable_path();
Path executable_directory();

// $TMPDIR, or else /tmp.
Path temporary_directory();

}  // namespace hutch
