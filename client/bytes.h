#pragma once

#include <concepts>
#include <functional>
#include <span>
#include <stop_token>
#include <string_view>

namespace hutch::client {

class ByteSource {
 public:
  // `read` fills the buffer with the next bytes, and returns 0 at their end. `rewind`, for a source
  // that can, goes back to the first byte.
  template <std::invocable<std::span<char>> Read>
  ByteSource(Read read, std::function<void()> rewind = {})  // NOLINT(*-explicit-*)
      : read_(std::move(read)), rewind_(std::move(rewind)) {}

  size_t operator()(std::span<char> buffer) const { return read_(buffer); }
  bool can_rewind() const { return rewind_ != nullptr; }
  void rewind() const { rewind_(); }

 private:
  std::function<size_t(std::span<char>)> read_;
  std::function<void()> rewind_;
};

using ByteSink = std::function<void(std::string_view bytes)>;

// These work on a non-blocking descriptor too, since another program may have made an inherited one
// so.
ByteSource read_from(int fd, const std::stop_token& stop = {});
ByteSink write_to(int fd);

}  // namespace hutch::client
