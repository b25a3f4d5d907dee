#include "virtio/descriptors.h"

#include <atomic>
#include <cstring>
#include <limits>

namespace hutch::virtio {
namespace {

Descriptor copy_descriptor(Bytes table, uint16_t index) {
  Descriptor descriptor{};
  std::memcpy(&descriptor, &table[index * sizeof(Descriptor)], sizeof(Descriptor));
  // Keeps the compiler from dropping the copy and reading a field again after it was checked.
  std::atomic_signal_fence(std::memory_order_seq_cst);
  return descriptor;
}

}  // namespace

std::variant<ChainBuffers, DriverError> resolve_chain(const GuestMemory& memory, Bytes table,
                                                      uint16_t head, bool allow_indirect) {
  ChainBuffers buffers;
  uint64_t total_length = 0;
  uint16_t index = head;
  // The bound on the number of buffers also ends a chain that loops.
  while (buffers.readable.size() + buffers.writable.size() < kMaxQueueSize) {
    if (index >= table.size() / sizeof(Descriptor)) {
      return DriverError::kDescriptorOutsideTable;
    }
    const Descriptor descriptor = copy_descriptor(table, index);
    const bool has_next = (descriptor.flags & Descriptor::kNext) != 0;
    const bool is_writable = (descriptor.flags & Descriptor::kWrite) != 0;
    // A readable buffer may be in the ROM, as when a program sends a mapped file with O_DIRECT.
    const std::optional<Bytes> bytes = memory.view(descriptor.address, descriptor.length);
    if (!bytes || (is_writable && !memory.slice(descriptor.address, descriptor.length))) {
      return DriverError::kBufferOutsideMemory;
    }

    if ((descriptor.flags & Descriptor::kIndirect) != 0) {
      if (!allow_indirect || has_next || bytes->size() % sizeof(Descriptor) != 0) {
        return DriverError::kBadIndirectTable;
      }
      allow_indirect = false;
      table = *bytes;
      index = 0;
      continue;
    }

    total_length += descriptor.length;
    if (total_length > std::numeric_limits<uint32_t>::max()) {
      return DriverError::kChainTooLong;
    }
    const iovec buffer{const_cast<std::byte*>(bytes->data()), bytes->size()};
    if (is_writable) {
      buffers.writable.push_back(buffer);
    } else if (buffers.writable.empty()) {
      buffers.readable.push_back(buffer);
    } else {
      return DriverError::kReadableAfterWritable;
    }
    if (!has_next) {
      return buffers;
    }
    index = descriptor.next;
  }
  return DriverError::kChainTooLong;
}

}  // namespace hutch::virtio
