#pragma once

#include <cstddef>
#include <deque>

#include "virtio/queue.h"

namespace hutch::virtio {

// Empty buffers taken from a receive queue ahead of a read, whose size is known only afterwards.
// Those that are not filled go back to the queue in the destructor.
class ReceiveBuffers {
 public:
  // A buffer smaller than `min_size` is a driver error.
  ReceiveBuffers(Queue& queue, size_t min_size) : queue_(queue), min_size_(min_size) {}
  ReceiveBuffers(const ReceiveBuffers&) = delete;
  ReceiveBuffers& operator=(const ReceiveBuffers&) = delete;
  ~ReceiveBuffers();

  // The buffer that is `index` places from the first. Null if the driver has not given that many,
  // in which case it will notify us of the next.
  const Writer* peek(size_t index);

  // Hands over the first buffer, which peek() has shown, to be filled.
  Chain take();

 private:
  Queue& queue_;
  size_t min_size_;
  std::deque<Chain> chains_;
};

}  // namespace hutch::virtio
