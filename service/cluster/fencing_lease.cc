#include "service/cluster/fencing_lease.h"

#include <thread>

#include "base/fail.h"
#include "base/timestamp.h"

namespace hutch::cluster {
namespace {

using std::chrono::system_clock;

constexpr auto kLeasePollInterval = std::chrono::milliseconds(250);

// Which write of its holder's the record is.
std::pair<std::string, Time> last_sign_of_life(const Record& record) {
  return {record.holder, record.renewed};
}

std::string describe_lost_run(const Record& record) {
  return fmt::format(
      "its node {} was last heard from at {}, and it came back from its save of {}: all that it "
      "did after that save is lost",
      record.node, format_time(record.renewed), format_time(record.saved));
}

}  // namespace

FencingLease::FencingLease(const Records& records, std::string sandbox_id, std::string job,
                           Clock::duration term)
    : records_(records), sandbox_id_(std::move(sandbox_id)), job_(std::move(job)), term_(term) {}

std::optional<FencingLease::Taken> FencingLease::take(const std::stop_token& stop) {
  // The extra time is for the last holder to stop its guest in.
  const Clock::duration patience = term_ + term_ / 4;
  std::pair<std::string, Time> last_seen;
  Deadline expiry = kNoDeadline;
  for (; !stop.stop_requested(); std::this_thread::sleep_for(kLeasePollInterval)) {
    const std::optional<Record> seen = records_.find(sandbox_id_);
    if (!seen || seen->job != job_) {
      break;
    }
    if (std::exchange(last_seen, last_sign_of_life(*seen)) != last_sign_of_life(*seen)) {
      expiry = Clock::now() + patience;
    }
    if (seen->holder.empty() || Clock::now() > expiry) {
      if (std::optional<Record> taken = take_from(*seen)) {
        return Taken{*seen, std::move(*taken)};
      }
    }
  }
  return std::nullopt;
}

std::optional<Record> FencingLease::take_from(const Record& seen) {
  struct Overtaken {};
  const Deadline began = Clock::now();
  try {
    Record taken = records_.change(sandbox_id_, [&](Record& record) {
      if (record.job != job_ || last_sign_of_life(record) != last_sign_of_life(seen)) {
        throw Overtaken();
      }
      if (!record.address.empty()) {
        record.loss = describe_lost_run(record);
        // The calls that were in flight at the save have long gone on without it.
        record.manifest.saved_by_itself = false;
      }
      vacate(record);
      record.holder = holder_;
      record.renewed = system_clock::now();
    });
    sure_until_ = began + term_;
    return taken;
  } catch (const Overtaken&) {
    return std::nullopt;
  }
}

void FencingLease::update(const Records::Edit& edit) {
  const std::scoped_lock lock(update_mutex_);
  const Deadline began = Clock::now();
  try {
    records_.change(sandbox_id_, [&](Record& record) {
      if (record.holder != holder_ || record.job != job_) {
        fail(ErrorCode::kConflict, "sandbox {} is no longer this node's to run", sandbox_id_);
      }
      record.renewed = system_clock::now();
      edit(record);
    });
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kConflict || error.code() == ErrorCode::kSandboxNotFound) {
      sure_until_ = Deadline();
      is_lost_ = true;
    }
    throw;
  }
  sure_until_ = began + term_;
}

void FencingLease::release() {
  const std::optional<Record> seen = records_.find(sandbox_id_);
  if (!seen || seen->holder != holder_) {
    return;
  }
  records_.change(sandbox_id_, [&](Record& record) {
    if (record.holder == holder_) {
      // An address that stays tells the next holder that something was lost.
      record.holder.clear();
    }
  });
}

void vacate(Record& record) {
  record.holder.clear();
  record.node.clear();
  record.address.clear();
}

}  // namespace hutch::cluster
