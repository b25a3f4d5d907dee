#pragma once

#include <sys/uio.h>

#include <cstddef>
#include <cstdint>
#include <variant>
#include <vector>

#include "base/guest_memory.h"
#include "virtio/driver_error.h"

namespace hutch::virtio {

// The most entries in a queue, and so the most buffers in a chain (virtio 1.2, 2.7.5.3.1).
inline constexpr uint16_t kMaxQueueSize = 256;

// The layouts of virtio 1.2, 2.7. They are little-endian, as x86 is. <linux/virtio_ring.h> has them
// too, but does not compile as C++.
struct Descriptor {
  static constexpr uint16_t kNext = 1;
  static constexpr uint16_t kWrite = 2;
  static constexpr uint16_t kIndirect = 4;

  GuestAddress address;
  uint32_t length;
  uint16_t flags;
  uint16_t next;
};

struct UsedElement {
  uint32_t head;
  uint32_t length;
};

struct ChainBuffers {
  std::vector<iovec> readable;
  std::vector<iovec> writable;
};

// Follows the chain that starts at `head` of `table`. This is the only place where a buffer's guest
// address becomes a pointer.
std::variant<ChainBuffers, DriverError> resolve_chain(const GuestMemory& memory, Bytes table,
                                                      uint16_t head, bool allow_indirect);

}  // namespace hutch::virtio
