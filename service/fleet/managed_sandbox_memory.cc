// The part of ManagedSandbox that pauses when the host is short of memory, and wakes again.

#include <algorithm>

#include "base/cancel.h"
#include "base/fail.h"
#include "service/fleet/managed_sandbox.h"
#include "service/fleet/parts.h"

namespace hutch {
namespace {

constexpr std::chrono::seconds kShortestMemoryPause{5};
constexpr std::chrono::minutes kMemoryWaitTimeout{10};
constexpr std::chrono::milliseconds kPollInterval{250};

// A sandbox that woke into the memory that its own pause had freed would be paused again at once.
// So it waits until as much is free as it had. That demand halves after each half-life, so that the
// sandbox does wake in the end. It may well need less than it had, since its saved memory is
// reclaimable page cache until the guest writes to it again.
constexpr std::chrono::seconds kDemandHalfLife{30};
// The others may rest between the guard's floor and --min-free-memory, where none of them is paused
// and no sandbox is admitted. So after this wait, room above the floor is enough.
constexpr std::chrono::minutes kOverdueAfter{1};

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

void ManagedSandbox::set_aside_memory_to_wake() const {
  std::unique_lock lock(mutex_);
  const auto waited = parts_.clock.now() - record_.last_active;
  const uint64_t demand = memory_at_pause_ >> std::clamp<int64_t>(waited / kDemandHalfLife, 0, 63);
  lock.unlock();
  parts_.admission.set_aside(demand, waited >= kOverdueAfter);
}

// A call that a pause for memory cut off reconnects at once, and so arrives here. It must wait for
// memory, and not fail.
bool ManagedSandbox::wait_for_memory(const std::stop_token& stop) {
  const Deadline deadline = parts_.host_clock.now() + kMemoryWaitTimeout;
  while (!is_admitted_.exchange(false)) {
    if (!waits_for_memory_since()) {
      return false;
    }
    throw_if_cancelled(stop);
    try {
      set_aside_memory_to_wake();
      break;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kHostFull || parts_.host_clock.now() >= deadline) {
        throw;
      }
    }
    parts_.host_clock.sleep_for(kPollInterval, stop);
  }
  return true;
}

void ManagedSandbox::wake_if_memory_allows() {
  const std::unique_lock pause_lock(pause_mutex_, std::try_to_lock);
  const std::optional<ServiceTime> since = waits_for_memory_since();
  if (!pause_lock || !since || parts_.clock.now() - *since < kShortestMemoryPause ||
      sandbox_->status().state != SandboxState::kPaused) {
    return;
  }
  try {
    set_aside_memory_to_wake();
    is_admitted_ = true;
    sandbox_->wake();
    is_admitted_ = false;
  } catch (const Error& error) {
    is_admitted_ = false;
    if (error.code() == ErrorCode::kHostFull || error.code() == ErrorCode::kSandboxStopped) {
      return;
    }
    // A cap, a quota or damage needs a client to act, so the sandbox stops waiting for memory.
    // After any other failure it goes to the back of the queue.
    const bool is_capped = error.code() == ErrorCode::kSpendingCapReached;
    const bool lacks_quota = error.code() == ErrorCode::kQuotaExceeded;
    const bool is_damaged = error.code() == ErrorCode::kSnapshotDamaged;
    edit_record_best_effort([&](SandboxRecord& record) {
      record.pause_reason = is_capped     ? PauseReason::kSpendingCap
                            : lacks_quota ? PauseReason::kQuota
                            : is_damaged  ? PauseReason::kIdle
                                          : PauseReason::kHostMemory;
      record.last_active = parts_.clock.now();
    });
    throw;
  }
}

}  // namespace hutch
