#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <string_view>
#include <vector>

#include "base/file.h"

// A monitor's costs as the host's kernel reports them, so that Hutch and its peers are measured in
// the same way. These need root.

namespace hutch::bench {

// The monitor's anonymous memory in bytes, leaving out the mappings that hold guest RAM.
uint64_t own_memory_of(pid_t monitor);

std::chrono::nanoseconds cpu_time_of(pid_t monitor);

// KVM's page tables for all guests, which no process is charged for.
uint64_t guest_page_table_bytes();

void evict_from_page_cache(const Path& file);

// Counts a tracepoint, such as "kvm/kvm_exit", on every CPU and for every process.
class HostCounter {
 public:
  explicit HostCounter(std::string_view tracepoint);

  uint64_t count() const;

 private:
  std::vector<Fd> counters_;
};

// Counts the events that cost a start the most, for the whole host. That slows the host for as long
// as this object lives.
class HostEvents {
 public:
  struct Counts {
    double vm_exits = 0;
    // The exits that were for a page that KVM had not mapped.
    double page_faults = 0;
    double system_calls = 0;
  };

  // Whether this process may count them. A container often hides the tracepoints even from root.
  static bool are_available();

  Counts during(const std::function<void()>& action) const;

 private:
  HostCounter exits_{"kvm/kvm_exit"};
  HostCounter faults_{"kvm/kvm_page_fault"};
  HostCounter calls_{"raw_syscalls/sys_enter"};
};

}  // namespace hutch::bench
