#pragma once

#include <optional>
#include <stop_token>

#include "base/file.h"
#include "guest-agent/protocol/messages.h"
#include "hutch/fd.h"

namespace hutch::agent {

// Reads a range of a regular file, in pieces.
class Download {
 public:
  Download(Path path, uint64_t offset, uint64_t length);

  FilePiece next();

 private:
  Path path_;
  Fd file_;
  std::optional<FileInfo> unsent_info_;
  uint64_t offset_;
  uint64_t length_left_;
  size_t piece_size_ = kPieceSize;
};

// Writes a file that has no name (O_TMPFILE) until it is complete. So no program sees a part of it,
// and neither a failed upload nor a crash leaves anything behind. Where a
// file can be written and not replaced, as in /proc, the complete upload is copied into it.
class Upload {
 public:
  Upload(Path path, std::optional<uint32_t> mode, std::vector<FileAttribute> attributes = {});

  void append(std::string_view bytes);

  // Gives the file its name. After a crash, that name refers to the old file or to the whole new
  // one. If the caller gave up while the data was being written out, this throws instead, since the
  // upload could replace a newer file.
  FileInfo put_in_place(const std::stop_token& given_up);

  // put_in_place(), and then a sync.
  FileInfo commit(const std::stop_token& given_up);

 private:
  bool link_in_place();
  void copy_in_place();

  Path path_;
  Path destination_;
  std::vector<FileAttribute> attributes_;
  Fd file_;
  // Whether `file_` is on the destination's file system.
  bool is_beside_ = true;
  mode_t mode_ = 0644;
};

}  // namespace hutch::agent
