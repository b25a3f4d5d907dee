#pragma once

#include <chrono>
#include <memory>
#include <mutex>

#include "base/io.h"
#include "hutch/network.h"

namespace hutch {

namespace network {
class PendingReplies;
}  // namespace network

// Tracks a sandbox's calls, traffic and CPU time, to tell how long it has been idle. Safe from many
// threads.
class Activity {
 public:
  // The sandbox is in use for as long as a copy of the result lives.
  static std::shared_ptr<void> track_call(const std::shared_ptr<Activity>& activity);

  // A run starts as active, with this much CPU time used.
  void begin_run(std::chrono::nanoseconds cpu_time);

  // Whether a call has ended since the run began.
  bool has_served_call();

  void watch(std::shared_ptr<const network::PendingReplies> replies);

  // Marks the sandbox as active now if these counts have moved, or if it awaits a watched reply.
  void note_traffic(const network::Traffic& so_far);

  // Takes the run's CPU time so far as a sample, and returns how long the sandbox has been idle.
  Clock::duration idle_time(std::chrono::nanoseconds cpu_time);

 private:
  void end_call();

  // Guards all the members. Only PendingReplies' own mutex is taken under it.
  std::mutex mutex_;
  size_t calls_ = 0;
  bool has_served_call_ = false;
  Clock::time_point last_active_;
  Clock::time_point sampled_at_;
  std::chrono::nanoseconds sampled_cpu_time_{};
  network::Traffic traffic_;
  std::shared_ptr<const network::PendingReplies> replies_;
  bool awaits_reply_ = false;
};

}  // namespace hutch
