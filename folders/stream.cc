#include "folders/stream.h"

#include <climits>

#include "base/fail.h"
#include "base/file_type_names.h"
#include "base/text.h"
#include "folders/unpacker.h"

namespace hutch::folders {
namespace {

constexpr size_t kMaxHeadSize = 128;
constexpr size_t kReadSize = 64 * kKiB;

void append_record(std::string& stream, std::string_view kind, const Piece& piece) {
  stream += fmt::format("{} {:o} {} {} {}\n", kind, piece.mode, piece.modified_ns,
                        piece.path.size(), piece.bytes.size());
  stream += piece.path;
  stream += piece.bytes;
}

[[noreturn]] void refuse_head(std::string_view head) {
  fail(ErrorCode::kInvalidArgument,
       "a folder's stream has {} where KIND MODE TIME PATH_SIZE SIZE should be",
       quote(head.substr(0, 40)));
}

}  // namespace

void append_piece(std::string& stream, const Piece& piece) {
  append_record(stream, piece.has_more ? "part" : file_type_name(piece.type), piece);
}

void append_end(std::string& stream) {
  append_record(stream, "end", {});
}

void append_error(std::string& stream, std::string problem) {
  append_record(stream, "error", {.bytes = std::move(problem)});
}

std::optional<Piece> StreamReader::next() {
  if (size_left_ == 0 && !read_head()) {
    return std::nullopt;
  }
  Piece piece = head_;
  piece.bytes = take(std::min<uint64_t>(size_left_, kMaxPieceSize));
  size_left_ -= piece.bytes.size();
  piece.has_more = piece.has_more || size_left_ > 0;
  check_piece(piece);
  return piece;
}

bool StreamReader::read_head() {
  size_t end = 0;
  while ((end = buffer_.find('\n', position_)) == std::string::npos) {
    if (buffer_.size() - position_ > kMaxHeadSize) {
      refuse_head(std::string_view(buffer_).substr(position_));
    }
    fill();
  }
  const std::string head = take(end + 1 - position_);
  const std::vector<std::string_view> words = split(head, ' ');
  if (words.size() != 5) {
    refuse_head(head);
  }
  const auto number = [&](size_t index, int64_t most, int base = 10) {
    const int64_t value = parse_integer<int64_t>(words[index], base).value_or(-1);
    if (value < 0 || value > most) {
      refuse_head(head);
    }
    return value;
  };
  const std::string_view kind = words[0];
  head_ = {.type = kind == "part" ? FileType::kFile : file_type_named(kind),
           .mode = static_cast<uint32_t>(number(1, ALLPERMS, 8)),
           .modified_ns = number(2, INT64_MAX),
           .has_more = kind == "part"};
  head_.path = take(number(3, PATH_MAX));
  size_left_ = number(4, head_.type == FileType::kFile ? INT64_MAX : kMaxPieceSize);
  if (kind == "error" && error_of_) {
    throw error_of_(take(std::exchange(size_left_, 0)));
  }
  if (head_.type == FileType::kOther && kind != "other" && kind != "end") {
    refuse_head(head);
  }
  return kind != "end";
}

std::string StreamReader::take(size_t size) {
  while (buffer_.size() - position_ < size) {
    fill();
  }
  position_ += size;
  return buffer_.substr(position_ - size, size);
}

void StreamReader::fill() {
  buffer_.erase(0, std::exchange(position_, 0));
  const size_t known = buffer_.size();
  buffer_.resize(known + kReadSize);
  const size_t count = read_({&buffer_[known], kReadSize});
  buffer_.resize(known + count);
  if (count == 0) {
    fail(ErrorCode::kInvalidArgument, "a folder's stream broke off before its end");
  }
}

}  // namespace hutch::folders
