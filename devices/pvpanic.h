#pragma once

#include <cstdint>
#include <functional>
#include <utility>

#include "base/bytes.h"

namespace hutch::devices {

// The one register through which a guest with no ACPI says that it has panicked or powered off
// ("qemu,pvpanic-mmio"). It has no state, so any thread may use it.
class PvPanic {
 public:
  static constexpr uint64_t kSize = 2;

  enum class Event : uint8_t { kPanic, kPowerOff };

  // Called on a vCPU's thread.
  using Handler = std::function<void(Event)>;

  explicit PvPanic(Handler handler) : handler_(std::move(handler)) {}

  static void read(uint64_t offset, MutableBytes data);
  void write(uint64_t offset, Bytes data) const;

 private:
  Handler handler_;
};

}  // namespace hutch::devices
