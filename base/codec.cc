#include "base/codec.h"

#include <algorithm>

#include "base/fail.h"

namespace hutch {

void Encoder::put(std::string_view text) {
  put(static_cast<uint32_t>(text.size()));
  buffer_.append(text);
}

void Encoder::put(const Fd& fd) {
  put(static_cast<bool>(fd));
  if (fd) {
    fds_.push_back(fd.get());
  }
}

Bytes Decoder::take_raw(size_t size) {
  if (size > rest_.size()) {
    fail(ErrorCode::kMalformedData, "the data ends {} bytes too soon", size - rest_.size());
  }
  const Bytes taken = rest_.first(size);
  rest_ = rest_.subspan(size);
  return taken;
}

void Decoder::get_raw(MutableBytes target) {
  std::ranges::copy(take_raw(target.size()), target.begin());
}

void Decoder::expect_end() const {
  if (!rest_.empty()) {
    fail(ErrorCode::kMalformedData, "the data has {} bytes too many", rest_.size());
  }
}

void Decoder::read(std::string& text) {
  text = to_string_view(take_raw(get<uint32_t>()));
}

void Decoder::read(Fd& fd) {
  fd.reset();
  if (!get<bool>()) {
    return;
  }
  if (fds_.empty()) {
    fail(ErrorCode::kMalformedData, "the message came with too few descriptors");
  }
  fd = std::move(fds_.front());
  fds_ = fds_.subspan(1);
}

}  // namespace hutch
