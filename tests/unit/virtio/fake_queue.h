#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tests/unit/virtio/fake_guest.h"
#include "virtio/queue.h"

namespace hutch::virtio {

// The driver's side of a split queue, written from the specification.
class FakeQueue {
 public:
  struct Request {
    std::vector<std::string> readable;
    std::vector<size_t> writable;
    bool indirect = false;
  };

  struct Used {
    uint16_t head;
    uint32_t length;
    // All the writable bytes. Those that the device left alone are kUntouched.
    std::string written;
  };

  static constexpr char kUntouched = '\xee';

  FakeQueue(FakeGuest& guest, uint16_t size, bool event_index);

  const QueueConfig& config() const { return config_; }
  size_t free_descriptors() const { return free_.size(); }

  // Makes a well-formed chain available and returns its head.
  uint16_t add(const Request& request);

  // For chains that break the rules.
  Descriptor& descriptor(uint16_t index) const;
  void make_available(uint16_t head);
  uint16_t& available_flags() const { return guest_.at<uint16_t>(config_.available_ring); }
  uint16_t& available_index() const { return guest_.at<uint16_t>(config_.available_ring + 2); }
  uint16_t& used_index() const { return guest_.at<uint16_t>(config_.used_ring + 2); }
  uint16_t& used_event() const;

  // Whether the device asked to be told of a chain that was added since the last call.
  bool take_need_to_notify();

  // The next used chain. Without one, asks for an interrupt at the next.
  std::optional<Used> take_used();

 private:
  struct Outstanding {
    std::vector<uint16_t> indexes;
    std::vector<Descriptor> allocations;
  };

  uint16_t link(std::vector<Descriptor> descriptors, Outstanding& outstanding);

  FakeGuest& guest_;
  QueueConfig config_;
  bool event_index_;
  std::vector<uint16_t> free_;
  std::map<uint16_t, Outstanding> outstanding_;
  uint16_t notified_ = 0;
  uint16_t next_used_ = 0;
};

}  // namespace hutch::virtio
