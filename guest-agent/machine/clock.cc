#include "guest-agent/machine/clock.h"

#include <ctime>

#include "base/fail.h"
#include "base/file.h"
#include "guest-agent/protocol/messages.h"

namespace hutch::agent {

void set_clock(int64_t time_ns) {
  constexpr int64_t kSecond = 1'000'000'000;
  const timespec time{.tv_sec = time_ns / kSecond, .tv_nsec = time_ns % kSecond};
  check(::clock_settime(CLOCK_REALTIME, &time), "set the clock");
}

void use_kvm_clock() {
  // The kernel accepts any name, and keeps its clock source if it has none of that name.
  write_file(kClockSource, "kvm-clock");
  if (read_file(kClockSource) != "kvm-clock\n") {
    fail(ErrorCode::kUnsupported, "the guest's kernel has no kvm-clock");
  }
}

}  // namespace hutch::agent
