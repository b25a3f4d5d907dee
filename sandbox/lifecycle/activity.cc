#include "sandbox/lifecycle/activity.h"

#include "network/replies/pending_replies.h"

namespace hutch {
namespace {

// A guest is busy if it uses more than a twentieth of a CPU. A sleeping server's timers stay well
// under that, and a real job gets more even on a loaded host.
constexpr int kBusyFraction = 20;

// Over a shorter time, one timer would look like work.
constexpr auto kShortestSample = std::chrono::milliseconds(500);

}  // namespace

std::shared_ptr<void> Activity::track_call(const std::shared_ptr<Activity>& activity) {
  const std::lock_guard lock(activity->mutex_);
  ++activity->calls_;
  return {activity.get(), [activity](void*) { activity->end_call(); }};
}

void Activity::end_call() {
  const std::lock_guard lock(mutex_);
  --calls_;
  has_served_call_ = true;
  last_active_ = Clock::now();
}

void Activity::begin_run(std::chrono::nanoseconds cpu_time) {
  const std::lock_guard lock(mutex_);
  last_active_ = Clock::now();
  sampled_at_ = last_active_;
  sampled_cpu_time_ = cpu_time;
  has_served_call_ = false;
}

bool Activity::has_served_call() {
  const std::lock_guard lock(mutex_);
  return has_served_call_;
}

void Activity::watch(std::shared_ptr<const network::PendingReplies> replies) {
  const std::lock_guard lock(mutex_);
  replies_ = std::move(replies);
}

void Activity::note_traffic(const network::Traffic& so_far) {
  const std::lock_guard lock(mutex_);
  awaits_reply_ = replies_ && replies_->any();
  if (std::exchange(traffic_, so_far) != so_far || awaits_reply_) {
    last_active_ = Clock::now();
  }
}

Clock::duration Activity::idle_time(std::chrono::nanoseconds cpu_time) {
  const std::lock_guard lock(mutex_);
  const Clock::time_point now = Clock::now();
  if (now - sampled_at_ >= kShortestSample) {
    if ((cpu_time - sampled_cpu_time_) * kBusyFraction > now - sampled_at_) {
      last_active_ = now;
    }
    sampled_at_ = now;
    sampled_cpu_time_ = cpu_time;
  }
  // The idle time ends at the last sample, since the guest's use of the CPU after it is unknown.
  return calls_ > 0 || awaits_reply_ ? Clock::duration::min() : sampled_at_ - last_active_;
}

}  // namespace hutch
