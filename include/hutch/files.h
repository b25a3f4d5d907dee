#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "hutch/file_types.h"

namespace hutch {

class AgentCall;
class AgentConnections;

struct FileRange {
  uint64_t offset = 0;
  uint64_t length = UINT64_MAX;
};

// A download, for one thread at a time. It keeps reading the file that it opened, even if that file
// is renamed or replaced.
class FileReader {
 public:
  FileReader(FileReader&&) noexcept;
  FileReader& operator=(FileReader&&) noexcept;
  ~FileReader();

  // The file as it was when it was opened. `size` is that of the whole file, not of the range, and
  // for a file in /proc or /sys it says nothing of the contents.
  const FileInfo& info() const { return info_; }

  // The next piece, which is never empty, or nothing at the end of the range.
  std::optional<std::string> next();

 private:
  friend class GuestFiles;
  FileReader(std::unique_ptr<AgentCall> call, uint64_t length);
  std::string receive_piece();

  std::unique_ptr<AgentCall> call_;
  uint64_t length_left_ = 0;
  FileInfo info_;
  std::string first_piece_;
};

// An upload, for one thread at a time. Without commit() the guest's file stays as it was. Data is
// sent in large pieces, so an error may show only in a later write() or in commit().
class FileWriter {
 public:
  FileWriter(FileWriter&&) noexcept;
  FileWriter& operator=(FileWriter&&) noexcept;
  ~FileWriter();

  // Gives the new file an extended attribute. Call it before write().
  void set_attribute(FileAttribute attribute);

  void write(std::string_view bytes);

  // Puts the whole file in place atomically, and syncs it to the guest's disk.
  FileInfo commit();

 private:
  friend class GuestFiles;
  struct State;
  explicit FileWriter(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

// A walk through a folder, for one thread at a time. Entries are sorted by name, each folder comes
// before its contents, and symbolic links are not followed. No path is absolute or has an empty,
// "." or ".." part.
class FileListing {
 public:
  FileListing(FileListing&&) noexcept;
  FileListing& operator=(FileListing&&) noexcept;
  ~FileListing();

  // The next entry, or nothing at the end.
  std::optional<FileInfo> next();

 private:
  friend class GuestFiles;
  explicit FileListing(std::unique_ptr<AgentCall> call);
  void receive_batch();

  std::unique_ptr<AgentCall> call_;
  std::vector<FileInfo> batch_;
  size_t position_ = 0;
};

// The files of one sandbox, from Sandbox::files(), with the permissions of the guest's default
// user. Relative paths start at the working folder, and "~/" at the user's home. Errors have the
// codes kFileNotFound, kIsDirectory, kNotDirectory, kDirectoryNotEmpty, kAlreadyExists,
// kPermissionDenied and kNoSpace. Safe from many threads.
class GuestFiles {
 public:
  enum class Links : uint8_t { kFollow, kDescribe };

  // For Hutch's own programs: libhutch does not export this constructor.
  explicit GuestFiles(std::shared_ptr<AgentConnections> connections);

  // The same files with the permissions of another user, who is named as in Command::user. With a
  // '+' in front, new files are that user's, but the permissions are root's.
  GuestFiles as_user(std::string user) const;

  // The same files, for which stat() and list() fill in FileInfo::attributes.
  GuestFiles with_attributes() const;

  // Opens a regular file. A pipe or a device is refused.
  FileReader open(const std::string& path, FileRange range = {}, std::stop_token stop = {}) const;

  // The whole file. Throws kLimitExceeded if it has more than `max_size` bytes.
  std::string read(const std::string& path, uint64_t max_size = uint64_t{64} << 20,
                   std::stop_token stop = {}) const;

  // Both make missing parent folders, and follow a symbolic link at `path`. Without `mode`, a file
  // that is replaced keeps its mode, and a new file gets 0644.
  FileWriter create(const std::string& path, std::optional<uint32_t> mode = {},
                    std::stop_token stop = {}) const;
  FileInfo write(const std::string& path, std::string_view bytes, std::optional<uint32_t> mode = {},
                 std::stop_token stop = {}) const;

  // Depth 1 is what the folder itself holds. Folders that cannot be read are not entered.
  FileListing list(const std::string& path, uint32_t depth = 1, std::stop_token stop = {}) const;

  FileInfo stat(const std::string& path, Links links = Links::kFollow,
                std::stop_token stop = {}) const;

  // Removes a file, a symbolic link or an empty folder.
  void remove(const std::string& path, std::stop_token stop = {}) const;

  // As remove(), but also removes a folder with all its contents.
  void remove_tree(const std::string& path, std::stop_token stop = {}) const;

  // Makes the missing parents of `to`, and replaces a file that is there.
  void rename(const std::string& from, const std::string& to, std::stop_token stop = {}) const;

  // Makes the folder and its missing parents. A folder that exists is left as it is.
  void make_directory(const std::string& path, std::stop_token stop = {}) const;

  // Makes missing parents, and replaces a file or link at `path`.
  void make_symlink(const std::string& path, const std::string& target,
                    std::stop_token stop = {}) const;

  void set_mode(const std::string& path, uint32_t mode, std::stop_token stop = {}) const;

 private:
  friend class GuestFolders;

  std::shared_ptr<AgentConnections> connections_;
  std::string user_;
  bool with_attributes_ = false;
};

}  // namespace hutch
