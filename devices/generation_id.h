#pragma once

#include <cstddef>
#include <span>

#include "base/event_fd.h"

namespace hutch::devices {

// A random number that changes when the machine has been restored, so that the guest's kernel
// reseeds its generator and two copies never make the same random bytes ("microsoft,vmgenid").
//
// It has no registers and nothing to save: the number lives in a page of guest memory that the
// memory map does not list as RAM.
class GenerationId {
 public:
  static constexpr size_t kSize = 16;

  explicit GenerationId(std::span<std::byte, kSize> place) : place_(place) {}

  // For irqfd. Edge triggered.
  const EventFd& interrupt_line() const { return line_; }

  // Before a boot.
  void generate();

  // After a restore: generates a number and tells the guest.
  void renew();

 private:
  std::span<std::byte, kSize> place_;
  EventFd line_;
};

}  // namespace hutch::devices
