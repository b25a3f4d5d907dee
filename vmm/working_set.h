#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "base/guest_memory.h"
#include "layers/pagemap.h"

namespace hutch::vmm {

// Pages that a guest touched soon after a restore, and so will most likely touch after the next.
struct TouchedRun {
  GuestAddress start{};
  uint64_t size = 0;
  bool written = false;

  static void fields(auto& self, auto& codec) { codec(self.start, self.size, self.written); }
};

// Runs are in the order in which the guest needed them. A written page is also listed in a run that
// is not `written`, so that written pages do not split those runs into many short ones.
using WorkingSet = std::vector<TouchedRun>;

inline constexpr uint64_t kMaxWorkingSetFileSize = 1 << 20;

std::string encode_working_set(const WorkingSet& working_set);

// Throws kMalformedData for a file that is no working set of a known version.
WorkingSet read_working_set(int file);

// Builds a working set in stages, from a machine that was restored without one.
class WorkingSetRecorder {
 public:
  // Adds what has been touched since the last call.
  const WorkingSet& record(const Pagemap& pagemap, const GuestMemory& memory);

 private:
  void add(GuestAddress page, bool written);

  WorkingSet runs_;
  std::set<GuestAddress> seen_;
  std::set<GuestAddress> written_;
};

}  // namespace hutch::vmm
