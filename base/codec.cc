#include "base/codec.h"

#include <algorithm>

#include "base/fail.h"

namespace hutch {

void Encoder::put(std::string_view text) {
  put(static_cast<uint32_t>(text.size()));
  buffer_.append(text);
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

}  // namespace hutch
