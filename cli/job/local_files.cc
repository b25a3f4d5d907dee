#include "cli/job/local_files.h"

#include <array>
#include <climits>

#include "hutch/units.h"

namespace hutch::cli {

FileInfo LocalFiles::stat(const std::string& path) const {
  return files_.stat(path, GuestFiles::Links::kFollow, stop_);
}

void LocalFiles::walk(const std::string& folder,
                      const std::function<void(const FileInfo&)>& visit) const {
  FileListing listing = files_.list(folder, PATH_MAX, stop_);
  while (const std::optional<FileInfo> entry = listing.next()) {
    visit(*entry);
  }
}

void LocalFiles::read(const std::string& path, const client::ByteSink& sink) const {
  FileReader reader = files_.open(path, {}, stop_);
  while (const std::optional<std::string> piece = reader.next()) {
    sink(*piece);
  }
}

void LocalFiles::write(const std::string& path, uint32_t mode,
                       const client::ByteSource& source) const {
  FileWriter writer = files_.create(path, mode, stop_);
  std::array<char, 64 * kKiB> buffer;
  while (const size_t count = source(buffer)) {
    writer.write({buffer.data(), count});
  }
  writer.commit();
}

void LocalFiles::make_directory(const std::string& path) const {
  files_.make_directory(path, stop_);
}

void LocalFiles::make_symlink(const std::string& path, const std::string& target) const {
  files_.make_symlink(path, target, stop_);
}

void LocalFiles::set_mode(const std::string& path, uint32_t mode) const {
  files_.set_mode(path, mode, stop_);
}

}  // namespace hutch::cli
