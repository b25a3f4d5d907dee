#pragma once

#include <memory>

#include "sandbox/monitor/cgroup_limits.h"
#include "sandbox/monitor/control_channel.h"

namespace hutch {

// A copy of a monitor as it was at one moment, to save from while the guest runs on. It ends with
// this object, or with the monitor. Its failure does the guest no harm.
class Capture final : public ControlChannel {
 public:
  // `limits` is the monitor's cgroup. Each page that the guest writes while the copy lives takes
  // memory twice, so the cgroup gets room for another `memory_size`.
  Capture(Fd socket, std::shared_ptr<CgroupLimits> limits, uint64_t memory_size);
  // Waits for the copy to end.
  ~Capture() override;

 private:
  void throw_if_ended() const override;
  [[noreturn]] void give_up(std::string_view fault) override;

  std::shared_ptr<CgroupLimits> limits_;
  int64_t extra_memory_;
};

}  // namespace hutch
