#include "client/retry.h"

#include <algorithm>

#include "base/io.h"
#include "base/random.h"
#include "client/answer.h"

namespace hutch::client {

namespace {

constexpr std::chrono::seconds kMaxBusyWait(60);

// The jitter keeps clients that were refused together from coming back together.
std::chrono::milliseconds with_jitter(std::chrono::milliseconds delay) {
  constexpr std::chrono::milliseconds kLeast(50);
  uint32_t random = 0;
  fill_random(mutable_bytes_of(random));
  return delay + kLeast + std::chrono::milliseconds(random) % (kLeast + delay / 2);
}

}  // namespace

std::unique_ptr<http::Call> until_accepted(
    const std::stop_token& stop, const std::function<std::unique_ptr<http::Call>()>& attempt,
    const std::function<bool()>& can_repeat) {
  std::optional<Deadline> deadline;
  for (;;) {
    try {
      std::unique_ptr<http::Call> call = attempt();
      require_success(*call);
      return call;
    } catch (const RetryLater& refusal) {
      const Deadline now = Clock::now();
      deadline = deadline.value_or(now + kMaxBusyWait);
      if (!can_repeat() || now + refusal.delay() > *deadline) {
        throw;
      }
      // poll(2) ignores a negative descriptor, so this is a sleep that a stop ends.
      wait_ready(-1, 0, std::min(now + with_jitter(refusal.delay()), *deadline), stop);
    }
  }
}

}  // namespace hutch::client
