// The part of Member that gives way when the host is short of memory, and comes back.

#include <algorithm>
#include <thread>

#include "base/fail.h"
#include "service/fleet/managed_sandbox.h"
#include "service/fleet/parts.h"

namespace hutch {
namespace {

constexpr std::chrono::seconds kShortestWait{5};
constexpr std::chrono::minutes kLongestWaitOfCall{10};
constexpr std::chrono::milliseconds kPollInterval{250};

// A sandbox that is woken into the room that its own pause freed would be paused again at once. So
// it asks for as much as it had, and half as much after each of these, so that its turn does come.
// It may well need less: what it has saved is page cache, until it writes that again.
constexpr std::chrono::seconds kHalfLifeOfNeed{30};

}  // namespace

void ManagedSandbox::pause_for_memory(uint64_t memory) {
  {
    const std::scoped_lock lock(mutex_);
    memory_at_pause_ = memory;
  }
  pause_for(PauseReason::kHostMemory);
}

std::optional<ServiceTime> ManagedSandbox::waits_for_memory_since() const {
  const std::scoped_lock lock(mutex_);
  const bool waits = record_.pause_reason == PauseReason::kHostMemory;
  return waits ? std::optional(record_.last_active) : std::nullopt;
}

uint64_t ManagedSandbox::memory_to_wake() const {
  const std::scoped_lock lock(mutex_);
  const int64_t halvings = (parts_.clock.now() - record_.last_active) / kHalfLifeOfNeed;
  return memory_at_pause_ >> std::clamp<int64_t>(halvings, 0, 63);
}

// A call that the pause cut off comes back here at once, and must be delayed and not fail.
void ManagedSandbox::wait_for_admission() {
  const Deadline deadline = Clock::now() + kLongestWaitOfCall;
  while (!is_admitted_.exchange(false)) {
    if (!waits_for_memory_since()) {
      parts_.admission.admit_wake();
      return;
    }
    if (is_asked_to_stop_) {
      fail(ErrorCode::kSandboxStopped, "sandbox {} has stopped: create another", id_);
    }
    try {
      parts_.admission.admit_return(memory_to_wake());
      return;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kHostFull || Clock::now() >= deadline) {
        throw;
      }
    }
    std::this_thread::sleep_for(kPollInterval);
  }
}

void ManagedSandbox::wake_if_room() {
  const std::unique_lock turn(pause_mutex_, std::try_to_lock);
  const std::optional<ServiceTime> since = waits_for_memory_since();
  if (!turn || !since || parts_.clock.now() - *since < kShortestWait ||
      sandbox_->status().state != SandboxState::kPaused) {
    return;
  }
  try {
    parts_.admission.admit_return(memory_to_wake());
    is_admitted_ = true;
    sandbox_->wake();
    is_admitted_ = false;
  } catch (const Error& error) {
    is_admitted_ = false;
    if (error.code() == ErrorCode::kHostFull || error.code() == ErrorCode::kSandboxStopped) {
      return;
    }
    // Only a call can mend these two. After any other failure it waits again, behind the rest.
    const bool is_capped = error.code() == ErrorCode::kSpendingCapReached;
    const bool is_damaged = error.code() == ErrorCode::kSnapshotDamaged;
    note([&](SandboxRecord& record) {
      record.pause_reason = is_capped    ? PauseReason::kSpendingCap
                            : is_damaged ? PauseReason::kIdle
                                         : PauseReason::kHostMemory;
      record.last_active = parts_.clock.now();
    });
    throw;
  }
}

}  // namespace hutch
