#include "devices/pvpanic.h"

#include <algorithm>

namespace hutch::devices {
namespace {

// From Linux's <misc/pvpanic.h>. Older headers lack PVPANIC_SHUTDOWN.
constexpr std::byte kPanicked{1 << 0};
constexpr std::byte kShutdown{1 << 2};

}  // namespace

// Reading gives the events that the device knows.
void PvPanic::read(uint64_t offset, MutableBytes data) {
  std::ranges::fill(data, std::byte{0});
  if (offset == 0 && !data.empty()) {
    data[0] = kPanicked | kShutdown;
  }
}

void PvPanic::write(uint64_t offset, Bytes data) const {
  if (offset != 0 || data.empty()) {
    return;
  }
  if ((data[0] & kPanicked) == kPanicked) {
    handler_(Event::kPanic);
  } else if ((data[0] & kShutdown) == kShutdown) {
    handler_(Event::kPowerOff);
  }
}

}  // namespace hutch::devices
