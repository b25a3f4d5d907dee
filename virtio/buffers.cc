#include "virtio/buffers.h"

#include <algorithm>
#include <cstring>
#include <memory>
#include <span>
#include <utility>

namespace hutch::virtio {
namespace {

MutableBytes bytes_in(const iovec& buffer) {
  return {static_cast<std::byte*>(buffer.iov_base), buffer.iov_len};
}

}  // namespace

Cursor::Cursor(std::vector<iovec> buffers) : buffers_(std::move(buffers)) {
  std::erase_if(buffers_, [](const iovec& buffer) { return buffer.iov_len == 0; });
  for (const iovec& buffer : buffers_) {
    remaining_ += buffer.iov_len;
  }
}

std::vector<iovec> Cursor::vectors(size_t size) const {
  std::vector<iovec> vectors;
  for (size_t i = current_; i < buffers_.size() && size > 0; ++i) {
    const size_t length = std::min(buffers_[i].iov_len, size);
    vectors.push_back({buffers_[i].iov_base, length});
    size -= length;
  }
  return vectors;
}

void Cursor::append_to(std::vector<iovec>& vectors, size_t offset) const {
  for (const iovec& buffer : std::span(buffers_).subspan(current_)) {
    const size_t skipped = std::min(offset, buffer.iov_len);
    offset -= skipped;
    const MutableBytes bytes = bytes_in(buffer).subspan(skipped);
    if (bytes.empty()) {
      continue;
    }
    if (!vectors.empty() && std::to_address(bytes_in(vectors.back()).end()) == bytes.data()) {
      vectors.back().iov_len += bytes.size();
    } else {
      vectors.push_back({bytes.data(), bytes.size()});
    }
  }
}

void Cursor::skip(size_t size) {
  while (size > 0 && remaining_ > 0) {
    size -= take(size).size();
  }
}

MutableBytes Cursor::take(size_t size) {
  if (remaining_ == 0) {
    return {};
  }
  iovec& buffer = buffers_[current_];
  const MutableBytes whole = bytes_in(buffer);
  const MutableBytes taken = whole.first(std::min(size, whole.size()));
  const MutableBytes rest = whole.subspan(taken.size());
  buffer = {rest.data(), rest.size()};
  if (rest.empty()) {
    ++current_;
  }
  consumed_ += taken.size();
  remaining_ -= taken.size();
  return taken;
}

bool Reader::read(MutableBytes bytes) {
  if (bytes.size() > remaining()) {
    return false;
  }
  while (!bytes.empty()) {
    const MutableBytes source = take(bytes.size());
    std::memcpy(bytes.data(), source.data(), source.size());
    bytes = bytes.subspan(source.size());
  }
  return true;
}

bool Writer::write(Bytes bytes) {
  if (bytes.size() > remaining()) {
    return false;
  }
  while (!bytes.empty()) {
    const MutableBytes target = take(bytes.size());
    std::memcpy(target.data(), bytes.data(), target.size());
    bytes = bytes.subspan(target.size());
  }
  return true;
}

void Writer::write_zeros(size_t size) {
  while (size > 0 && remaining() > 0) {
    const MutableBytes target = take(size);
    std::memset(target.data(), 0, target.size());
    size -= target.size();
  }
}

}  // namespace hutch::virtio
