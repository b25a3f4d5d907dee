#pragma once

#include <cstdint>

#include "virtio/buffers.h"

namespace hutch::virtio {

class Queue;

// One request: a descriptor chain that its queue has checked. It is returned exactly once. The
// destructor puts it in the used ring, with the length that its writer has reached, unless
// Queue::put_back() has made it available again. It must not outlive its queue.
class Chain {
 public:
  Chain(Chain&& other) noexcept;
  Chain& operator=(Chain&&) = delete;
  ~Chain();

  Reader& reader() { return reader_; }
  Writer& writer() { return writer_; }

 private:
  friend class Queue;
  Chain(Queue& queue, uint16_t head, Reader reader, Writer writer);

  Queue* queue_;  // Null once moved from or put back.
  uint16_t head_;
  Reader reader_;
  Writer writer_;
};

}  // namespace hutch::virtio
