#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "network/wire.h"

namespace hutch::network {

// Finds the headers in a stream of frames, each of which gives the length of its payload.
class FrameSplitter {
 public:
  struct Format {
    size_t header_size = 0;
    size_t length_offset = 0;
    size_t length_width = 0;
  };

  explicit FrameSplitter(Format format, size_t preface_size = 0)
      : format_(format), payload_left_(preface_size) {}

  // Calls `on_frame(header, length)` at the end of each header.
  void feed(std::string_view bytes, const auto& on_frame) {
    while (!bytes.empty()) {
      const size_t skipped = std::min(payload_left_, bytes.size());
      payload_left_ -= skipped;
      const std::string_view part = bytes.substr(skipped, format_.header_size - header_.size());
      header_ += part;
      bytes.remove_prefix(skipped + part.size());
      if (header_.size() == format_.header_size) {
        const std::string_view header = header_;
        payload_left_ =
            WireReader(header.substr(format_.length_offset)).number(format_.length_width);
        on_frame(header, payload_left_);
        header_.clear();
      }
    }
  }

  bool is_inside_frame() const { return payload_left_ > 0 || !header_.empty(); }

 private:
  Format format_;
  std::string header_;
  size_t payload_left_;
};

}  // namespace hutch::network
