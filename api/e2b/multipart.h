#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace hutch::api::e2b {

// Cuts a body of multipart/form-data (RFC 7578) into its parts as it arrives, in bounded memory.
class MultipartReader {
 public:
  struct Part {
    std::string field;
    std::string file_name;
  };
  struct Handlers {
    std::function<void(const Part&)> begin;
    std::function<void(std::string_view bytes)> add;
    std::function<void()> end;
  };

  // `content_type` is the header's value, which has the boundary.
  MultipartReader(std::string_view content_type, Handlers handlers);

  void add(std::string_view bytes);
  // Throws if the last delimiter has not come.
  void finish() const;

 private:
  enum class State : uint8_t { kPreamble, kHead, kBody, kEnded };

  // Each returns whether it came to the end of what it reads.
  bool read_to_delimiter(std::string_view& rest);
  bool read_head(std::string_view& rest);

  std::string delimiter_;
  Handlers handlers_;
  State state_ = State::kPreamble;
  // The first delimiter need not have a line end before it.
  std::string pending_ = "\r\n";
};

}  // namespace hutch::api::e2b
