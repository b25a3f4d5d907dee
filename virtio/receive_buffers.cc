#include "virtio/receive_buffers.h"

#include <utility>

namespace hutch::virtio {

ReceiveBuffers::~ReceiveBuffers() {
  for (; !chains_.empty(); chains_.pop_back()) {
    queue_.put_back(std::move(chains_.back()));
  }
}

const Writer* ReceiveBuffers::peek(size_t index) {
  while (chains_.size() <= index) {
    std::optional<Chain> chain = queue_.pop();
    if (!chain) {
      return nullptr;
    }
    if (chain->writer().remaining() < min_size_) {
      queue_.put_back(std::move(*chain));
      queue_.report(DriverError::kBufferTooSmall);
      return nullptr;
    }
    chains_.push_back(std::move(*chain));
  }
  return &chains_[index].writer();
}

Chain ReceiveBuffers::take() {
  Chain chain = std::move(chains_.front());
  chains_.pop_front();
  return chain;
}

}  // namespace hutch::virtio
