#pragma once

#include <atomic>
#include <cstdint>

namespace hutch::agent {

// Gives the guest's free pages back to the host, through the balloon. By itself the kernel reports
// only whole blocks of 2 MiB, and takes half a minute. Safe from many threads.
class FreePages {
 public:
  FreePages();

  // False on a machine with no balloon, and with a kernel that lacks flush-page-reports.patch.
  bool can_report() const { return can_report_; }

  // Returns once the host has every free page. Does nothing if less than `least` bytes have been
  // freed since the last report.
  void report(uint64_t least);

 private:
  bool can_report_;
  std::atomic<uint64_t> freed_at_last_report_ = 0;
};

}  // namespace hutch::agent
