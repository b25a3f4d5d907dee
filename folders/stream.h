#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>

#include "folders/piece.h"
#include "hutch/error.h"

// Pieces as the body of an HTTP message. docs/folders.md describes the format.

namespace hutch::folders {

void append_piece(std::string& stream, const Piece& piece);
// A stream ends with one of these two.
void append_end(std::string& stream);
void append_error(std::string& stream, std::string problem);

class StreamReader {
 public:
  // Fills a buffer with the next bytes, and returns 0 at their end.
  using Read = std::function<size_t(std::span<char>)>;

  // Makes the error that a stream's problem stands for. Only an answer may hold one.
  using ErrorOf = std::function<Error(std::string_view problem)>;

  explicit StreamReader(Read read, ErrorOf error_of = {})
      : read_(std::move(read)), error_of_(std::move(error_of)) {}

  // A checked piece, or nothing at the end. Throws the stream's own error, and kInvalidArgument if
  // it is malformed or breaks off.
  std::optional<Piece> next();

 private:
  bool read_head();
  std::string take(size_t size);
  void fill();

  Read read_;
  ErrorOf error_of_;
  std::string buffer_;
  size_t position_ = 0;

  // The record under way, which may be too large for one piece.
  Piece head_;
  uint64_t size_left_ = 0;
};

}  // namespace hutch::folders
