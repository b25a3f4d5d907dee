#include "tests/unit/virtio/fake_queue.h"

#include <cstring>
#include <numeric>
#include <utility>

#include "base/fail.h"

namespace hutch::virtio {

FakeQueue::FakeQueue(FakeGuest& guest, uint16_t size, bool event_index)
    : guest_(guest),
      config_{.size = size,
              .descriptor_table = guest.allocate(size * sizeof(Descriptor)),
              .available_ring = guest.allocate(6 + (size * sizeof(uint16_t))),
              .used_ring = guest.allocate(6 + (size * sizeof(UsedElement))),
              .ready = true},
      event_index_(event_index),
      free_(size) {
  std::iota(free_.rbegin(), free_.rend(), 0);
}

uint16_t FakeQueue::add(const Request& request) {
  Outstanding outstanding;
  const auto allocate = [&](size_t size, uint16_t flags) {
    const uint64_t address = guest_.allocate(size);
    outstanding.allocations.push_back(
        {GuestAddress{address}, static_cast<uint32_t>(size), flags, 0});
    return guest_.bytes(address, size).data();
  };
  for (const std::string& bytes : request.readable) {
    std::memcpy(allocate(bytes.size(), 0), bytes.data(), bytes.size());
  }
  for (const size_t size : request.writable) {
    std::memset(allocate(size, Descriptor::kWrite), kUntouched, size);
  }

  std::vector<Descriptor> chain = outstanding.allocations;
  if (request.indirect) {
    for (size_t i = 0; i + 1 < chain.size(); ++i) {
      chain[i].flags |= Descriptor::kNext;
      chain[i].next = i + 1;
    }
    const size_t size = chain.size() * sizeof(Descriptor);
    std::memcpy(allocate(size, Descriptor::kIndirect), chain.data(), size);
    chain = {outstanding.allocations.back()};
  }
  const uint16_t head = link(std::move(chain), outstanding);
  outstanding_[head] = std::move(outstanding);
  make_available(head);
  return head;
}

uint16_t FakeQueue::link(std::vector<Descriptor> descriptors, Outstanding& outstanding) {
  if (descriptors.size() > free_.size()) {
    fail(ErrorCode::kInternal, "the test has filled its queue");
  }
  for (size_t i = 0; i < descriptors.size(); ++i) {
    const uint16_t index = free_.back();
    free_.pop_back();
    if (i + 1 < descriptors.size()) {
      descriptors[i].flags |= Descriptor::kNext;
      descriptors[i].next = free_.back();
    }
    descriptor(index) = descriptors[i];
    outstanding.indexes.push_back(index);
  }
  return outstanding.indexes.front();
}

Descriptor& FakeQueue::descriptor(uint16_t index) const {
  return guest_.at<Descriptor>(config_.descriptor_table + (index * sizeof(Descriptor)));
}

void FakeQueue::make_available(uint16_t head) {
  const size_t entry = available_index() % config_.size;
  guest_.at<uint16_t>(config_.available_ring + 4 + (entry * sizeof(uint16_t))) = head;
  ++available_index();
}

uint16_t& FakeQueue::used_event() const {
  return guest_.at<uint16_t>(config_.available_ring + 4 + (config_.size * sizeof(uint16_t)));
}

bool FakeQueue::take_need_to_notify() {
  const uint16_t now = available_index();
  const uint16_t before = std::exchange(notified_, now);
  const auto event =
      guest_.at<uint16_t>(config_.used_ring + 4 + (config_.size * sizeof(UsedElement)));
  return !event_index_ ||
         static_cast<uint16_t>(now - event - 1) < static_cast<uint16_t>(now - before);
}

std::optional<FakeQueue::Used> FakeQueue::take_used() {
  if (used_index() == next_used_) {
    used_event() = next_used_;
    return std::nullopt;
  }
  const size_t entry = next_used_++ % config_.size;
  const auto element =
      guest_.at<UsedElement>(config_.used_ring + 4 + (entry * sizeof(UsedElement)));
  Used used{static_cast<uint16_t>(element.head), element.length, {}};
  const auto outstanding = outstanding_.extract(used.head);
  if (outstanding.empty()) {
    return used;
  }
  for (const Descriptor& allocation : outstanding.mapped().allocations) {
    const auto address = static_cast<uint64_t>(allocation.address);
    if (allocation.flags == Descriptor::kWrite) {
      used.written += to_string_view(guest_.bytes(address, allocation.length));
    }
    guest_.free(address, allocation.length);
  }
  for (const uint16_t index : outstanding.mapped().indexes) {
    free_.push_back(index);
  }
  return used;
}

}  // namespace hutch::virtio
