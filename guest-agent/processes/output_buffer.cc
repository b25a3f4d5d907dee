#include "guest-agent/processes/output_buffer.h"

#include <algorithm>

namespace hutch::agent {

size_t OutputBuffer::index_of(uint64_t offset) {
  return offset < kHeadSize ? offset : kHeadSize + (offset - kHeadSize) % kTailSize;
}

void OutputBuffer::append(std::string_view bytes) {
  while (!bytes.empty()) {
    const size_t index = index_of(size_);
    const std::string_view part = bytes.substr(0, kKeptOutputSize - index);
    kept_.replace(index, part.size(), part);
    size_ += part.size();
    bytes.remove_prefix(part.size());
  }
}

OutputBuffer::Piece OutputBuffer::read(uint64_t offset) const {
  const std::string_view kept = kept_;
  if (offset >= size_) {
    return {.offset = size_};
  }
  if (offset < kHeadSize) {
    return {.offset = offset, .bytes = kept.substr(offset, kHeadSize - offset)};
  }
  offset = std::max(offset, size_ - kTailSize);
  return {.offset = offset, .bytes = kept.substr(index_of(offset), size_ - offset)};
}

uint64_t OutputBuffer::room_for_reader_at(uint64_t offset) const {
  const uint64_t limit = std::max<uint64_t>(offset, kHeadSize) + kTailSize;
  return limit - std::min(limit, size_);
}

}  // namespace hutch::agent
