#include "virtio/queue.h"

#include <atomic>
#include <bit>
#include <cstring>
#include <utility>

namespace hutch::virtio {
namespace {

// Both rings are a word of flags, an index, the entries, and the other side's event index.
constexpr size_t kFlagsOffset = 0;
constexpr size_t kIndexOffset = 2;
constexpr size_t kEntriesOffset = 4;
constexpr uint16_t kNoInterruptFlag = 1;

constexpr size_t ring_size(size_t entries, size_t entry_size) {
  return kEntriesOffset + (entries * entry_size) + sizeof(uint16_t);
}

// The guest runs while we look, so the words that order the two sides are atomics.
std::atomic_ref<uint16_t> word(MutableBytes ring, size_t offset) {
  return std::atomic_ref(*reinterpret_cast<uint16_t*>(&ring[offset]));
}

std::atomic_ref<uint16_t> event_word(MutableBytes ring) {
  return word(ring, ring.size() - sizeof(uint16_t));
}

}  // namespace

std::optional<QueueLayout> QueueLayout::check(const QueueConfig& config,
                                              const GuestMemory& memory) {
  if (!std::has_single_bit(config.size) || config.size > kMaxQueueSize) {
    return std::nullopt;
  }
  if (config.descriptor_table % 16 != 0 || config.available_ring % 2 != 0 ||
      config.used_ring % 4 != 0) {
    return std::nullopt;
  }
  const auto table =
      memory.slice(GuestAddress{config.descriptor_table}, config.size * sizeof(Descriptor));
  const auto available =
      memory.slice(GuestAddress{config.available_ring}, ring_size(config.size, sizeof(uint16_t)));
  const auto used =
      memory.slice(GuestAddress{config.used_ring}, ring_size(config.size, sizeof(UsedElement)));
  if (!table || !available || !used) {
    return std::nullopt;
  }
  return QueueLayout{static_cast<uint16_t>(config.size), *table, *available, *used};
}

Queue::Queue(const GuestMemory& memory, const QueueLayout& layout, Features features,
             QueuePosition position, const EventFd& notification, Interrupt& interrupt)
    : memory_(memory),
      layout_(layout),
      features_(features),
      notification_(notification),
      interrupt_(interrupt),
      next_available_(position.used),
      next_used_(position.used),
      published_used_(position.published) {}

std::optional<Chain> Queue::pop() {
  if (interrupt_.driver_error() != DriverError::kNone) {
    return std::nullopt;
  }
  const auto driver_index = word(layout_.available_ring, kIndexOffset);
  if (driver_index.load() == next_available_) {
    ask_for_notification(next_available_);
  }
  // Read again: the driver may have added a chain just before it could see our request.
  const auto waiting = static_cast<uint16_t>(driver_index.load() - next_available_);
  if (waiting == 0) {
    return std::nullopt;
  }
  if (waiting > size()) {
    report(DriverError::kTooManyAvailable);
    return std::nullopt;
  }

  const size_t entry = kEntriesOffset + (next_available_ % size() * sizeof(uint16_t));
  const uint16_t head = word(layout_.available_ring, entry).load();
  auto resolved =
      resolve_chain(memory_, layout_.descriptor_table, head, features_.has(kIndirectDescriptors));
  if (const auto* error = std::get_if<DriverError>(&resolved)) {
    report(*error);
    return std::nullopt;
  }
  // This also bounds the requests in flight by the size of the queue.
  if (heads_in_flight_.test(head)) {
    report(DriverError::kHeadInFlight);
    return std::nullopt;
  }
  heads_in_flight_.set(head);
  ++next_available_;
  auto& [readable, writable] = std::get<ChainBuffers>(resolved);
  return Chain(*this, head, Reader(std::move(readable)), Writer(std::move(writable)));
}

void Queue::put_back(Chain chain) {
  chain.queue_ = nullptr;
  heads_in_flight_.reset(chain.head_);
  --next_available_;
}

void Queue::mark_used(uint16_t head, uint32_t length) {
  const UsedElement element{head, length};
  const size_t entry = kEntriesOffset + (next_used_ % size() * sizeof(element));
  std::memcpy(&layout_.used_ring[entry], &element, sizeof(element));
  heads_in_flight_.reset(head);
  ++next_used_;
}

void Queue::publish() {
  if (show_used()) {
    interrupt_.raise(Interrupt::kUsedBuffer);
  }
}

void Queue::publish_with(Queue& other) {
  const bool wanted_here = show_used();
  const bool wanted_there = other.show_used();
  if (wanted_here || wanted_there) {
    interrupt_.raise(Interrupt::kUsedBuffer);
  }
}

// Returns whether the driver wants an interrupt for it.
bool Queue::show_used() {
  if (unpublished() == 0) {
    return false;
  }
  const uint16_t old_used = std::exchange(published_used_, next_used_);
  // Sequentially consistent, so that the driver's event index or flags are read only after this
  // store is visible. Otherwise each side could miss the other's write, and the driver would sleep
  // for ever.
  word(layout_.used_ring, kIndexOffset).store(next_used_);
  return driver_wants_interrupt(old_used);
}

uint16_t Queue::watch_additions() {
  const auto driver_index = word(layout_.available_ring, kIndexOffset);
  ask_for_notification(driver_index.load());
  return driver_index.load();
}

void Queue::ask_for_notification(uint16_t index) {
  const auto wanted = event_word(layout_.used_ring);
  // Skip a store that changes nothing: after a restore, it would still copy the shared page.
  if (features_.has(kEventIndex) && wanted.load() != index) {
    wanted.store(index);
  }
}

// virtio 1.2, 2.7.7.2.
bool Queue::driver_wants_interrupt(uint16_t old_used) const {
  if (!features_.has(kEventIndex)) {
    return (word(layout_.available_ring, kFlagsOffset).load() & kNoInterruptFlag) == 0;
  }
  const uint16_t awaited = event_word(layout_.available_ring).load();
  return static_cast<uint16_t>(awaited - old_used) < static_cast<uint16_t>(next_used_ - old_used);
}

}  // namespace hutch::virtio
