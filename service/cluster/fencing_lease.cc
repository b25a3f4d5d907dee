#include "service/cluster/fencing_lease.h"

#include <utility>

#include "base/fail.h"
#include "base/timestamp.h"

namespace hutch::cluster {
namespace {

constexpr auto kLeasePollInterval = std::chrono::milliseconds(250);

// Changes with each renewal, and not with the service's edits of the record.
std::pair<std::string, Time> last_renewal(const Record& record) {
  return {record.holder, record.renewed};
}

std::string describe_lost_run(const Record& record) {
  return fmt::format(
      "its node {} was last heard from at {}, and it came back from its save of {}: all that it "
      "did after that save is lost",
      record.node, format_time(record.renewed), format_time(record.saved));
}

}  // namespace

FencingLease::FencingLease(const Records& records, const HostClock& clock, std::string sandbox_id,
                           std::string job, Clock::duration term)
    : records_(records),
      clock_(clock),
      sandbox_id_(std::move(sandbox_id)),
      job_(std::move(job)),
      term_(term) {}

std::optional<FencingLease::Acquired> FencingLease::acquire(const std::stop_token& stop) {
  // The extra quarter lets the last holder notice that its term has ended, and stop its guest.
  const Clock::duration takeover_delay = term_ + term_ / 4;
  std::pair<std::string, Time> last_seen;
  Deadline expiry = kNoDeadline;
  for (; !stop.stop_requested(); clock_.sleep_for(kLeasePollInterval, stop)) {
    const std::optional<Record> seen = records_.find(sandbox_id_);
    if (!seen || seen->job != job_) {
      break;
    }
    if (std::exchange(last_seen, last_renewal(*seen)) != last_renewal(*seen)) {
      expiry = clock_.now() + takeover_delay;
    }
    if (seen->holder.empty() || clock_.now() > expiry) {
      if (std::optional<Record> taken = take_over(*seen)) {
        return Acquired{*seen, std::move(*taken)};
      }
    }
  }
  return std::nullopt;
}

std::optional<Record> FencingLease::take_over(const Record& seen) {
  struct Overtaken {};
  const Deadline began = clock_.now();
  try {
    Record taken = records_.change(sandbox_id_, [&](Record& record) {
      if (record.job != job_ || last_renewal(record) != last_renewal(seen)) {
        throw Overtaken();
      }
      if (!record.address.empty()) {
        record.loss = describe_lost_run(record);
        // Calls that were in flight at that save have since finished or failed, so the guest is
        // restored like a snapshot's copy, and not like a sandbox that wakes.
        record.manifest.saved_by_itself = false;
      }
      clear_holder(record);
      record.holder = holder_;
      record.renewed = clock_.date();
    });
    valid_until_ = began + term_;
    return taken;
  } catch (const Overtaken&) {
    return std::nullopt;
  }
}

void FencingLease::update(const Records::Edit& edit) {
  const std::scoped_lock lock(update_mutex_);
  // The term counts from before the write, since a rival may see the write before its reply comes.
  const Deadline began = clock_.now();
  try {
    records_.change(sandbox_id_, [&](Record& record) {
      if (record.holder != holder_ || record.job != job_) {
        fail(ErrorCode::kConflict, "sandbox {} is no longer this node's to run", sandbox_id_);
      }
      record.renewed = clock_.date();
      edit(record);
    });
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kConflict || error.code() == ErrorCode::kSandboxNotFound) {
      valid_until_ = Deadline();
      is_lost_ = true;
    }
    throw;
  }
  valid_until_ = began + term_;
}

void FencingLease::release() {
  const std::optional<Record> seen = records_.find(sandbox_id_);
  if (!seen || seen->holder != holder_) {
    return;
  }
  records_.change(sandbox_id_, [&](Record& record) {
    if (record.holder == holder_) {
      // The address stays, unless a save cleared it. It tells the next holder that work was lost.
      record.holder.clear();
    }
  });
}

void clear_holder(Record& record) {
  record.holder.clear();
  record.node.clear();
  record.address.clear();
}

}  // namespace hutch::cluster
