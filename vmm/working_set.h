#pragma once

#include <cstdint>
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

// Adds the pages that have been touched since the restore and are not in `known` yet, up to a
// limit.
WorkingSet extend_working_set(WorkingSet known, const Pagemap& pagemap, const GuestMemory& memory);

// Removes the written runs that the last recording added. In a template's, they are Python's heap.
void drop_last_writes(WorkingSet& working_set);

// At a fault in a file, Linux also maps up to 15 pages around it, which would look touched. This
// turns that off for as long as the result is open. It returns nothing, and a recording then has
// those neighbours too, where the host lacks Linux 6.7's userfaultfd or denies it.
Fd stop_fault_around(const GuestMemory& memory);

}  // namespace hutch::vmm
