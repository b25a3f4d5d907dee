// Copies for a sandbox that was paused with an agent before version 5. They take a call for each
// file, and a file that is written gets the present time.

#include <climits>

#include "folders/filter.h"
#include "hutch/error.h"
#include "sandbox/guest/folders.h"

namespace hutch {
namespace {

class FileByFile {
 public:
  FileByFile(GuestFiles files, std::string root, const folders::Selection& selection,
             std::stop_token stop)
      : files_(std::move(files)),
        root_(std::move(root)),
        has_contents_(selection.has_contents),
        filter_(selection, {}),
        stop_(std::move(stop)),
        entry_(files_.stat(root_, GuestFiles::Links::kFollow, stop_)) {
    entry_->path.clear();
    if (entry_->type == FileType::kDirectory) {
      listing_ = files_.list(root_, PATH_MAX, stop_);
    }
  }

  std::optional<folders::Piece> next() {
    if (!entry_) {
      return std::nullopt;
    }
    folders::Piece piece{
        .path = entry_->path,
        .type = entry_->type,
        .mode = entry_->mode & ACCESSPERMS,
        .modified_ns =
            std::clamp<int64_t>(entry_->modified_at_ms, 0, INT64_MAX / 1'000'000) * 1'000'000,
        .bytes = entry_->link_target};
    if (piece.type == FileType::kFile && has_contents_) {
      if (!reader_) {
        reader_ = files_.open(piece.path.empty() ? root_ : root_ + "/" + piece.path, {}, stop_);
      }
      piece.bytes = reader_->next().value_or("");
      piece.has_more = !piece.bytes.empty();
    }
    if (!piece.has_more) {
      reader_.reset();
      advance();
    }
    return piece;
  }

 private:
  void advance() {
    for (std::string left_out; (entry_ = listing_ ? listing_->next() : std::nullopt);) {
      if (left_out.empty() || !entry_->path.starts_with(left_out)) {
        if (!filter_.leaves_out(entry_->path, entry_->type == FileType::kDirectory)) {
          return;
        }
        left_out = entry_->path + "/";
      }
    }
  }

  GuestFiles files_;
  std::string root_;
  bool has_contents_;
  folders::Filter filter_;
  std::stop_token stop_;
  std::optional<FileInfo> entry_;
  std::optional<FileListing> listing_;
  std::optional<FileReader> reader_;
};

bool is_in_guest(const GuestFiles& files, const std::string& path,
                 const std::stop_token& stop) try {
  files.stat(path, GuestFiles::Links::kFollow, stop);
  return true;
} catch (const Error& error) {
  if (error.code() != ErrorCode::kFileNotFound) {
    throw;
  }
  return false;
}

}  // namespace

folders::Source GuestFolders::read_by_file(const std::string& path,
                                           const folders::Selection& selection) const {
  return std::bind_front(&FileByFile::next,
                         std::make_shared<FileByFile>(files_, path, selection, stop_));
}

folders::Report GuestFolders::write_by_file(const std::string& path,
                                            const folders::Source& source) const {
  folders::Report report;
  std::optional<FileWriter> writer;
  std::vector<std::pair<std::string, uint32_t>> new_folders;
  while (const std::optional<folders::Piece> piece = source()) {
    const std::string to = piece->path.empty() ? path : path + "/" + piece->path;
    const uint32_t mode = piece->mode & ACCESSPERMS;
    if (piece->type == FileType::kDirectory && !is_in_guest(files_, to, stop_)) {
      files_.make_directory(to, stop_);
      new_folders.emplace_back(to, mode);
    } else if (piece->type == FileType::kSymlink) {
      files_.make_symlink(to, piece->bytes, stop_);
      ++report.files;
    } else if (piece->type == FileType::kFile) {
      if (!writer) {
        writer = files_.create(to, mode, stop_);
      }
      writer->write(piece->bytes);
      report.bytes += piece->bytes.size();
      if (!piece->has_more) {
        writer->commit();
        writer.reset();
        ++report.files;
      }
    }
  }
  // A mode may forbid writing to the folder, so the innermost come first, and all come last.
  for (; !new_folders.empty(); new_folders.pop_back()) {
    files_.set_mode(new_folders.back().first, new_folders.back().second, stop_);
  }
  return report;
}

}  // namespace hutch
