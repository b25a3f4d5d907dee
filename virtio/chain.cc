#include "virtio/chain.h"

#include <utility>

#include "virtio/queue.h"

namespace hutch::virtio {

Chain::Chain(Queue& queue, uint16_t head, Reader reader, Writer writer)
    : queue_(&queue), head_(head), reader_(std::move(reader)), writer_(std::move(writer)) {}

Chain::Chain(Chain&& other) noexcept
    : queue_(std::exchange(other.queue_, nullptr)),
      head_(other.head_),
      reader_(std::move(other.reader_)),
      writer_(std::move(other.writer_)) {}

Chain::~Chain() {
  if (queue_ != nullptr) {
    queue_->mark_used(head_, static_cast<uint32_t>(writer_.consumed()));
  }
}

}  // namespace hutch::virtio
