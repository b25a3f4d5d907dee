#pragma once

#include <cstdint>
#include <string_view>

#include "base/io.h"

namespace hutch::agent {

// Totals over all disks.
struct DiskActivity {
  // From the text of /proc/diskstats.
  static DiskActivity parse(std::string_view lines);
  static DiskActivity now();

  uint64_t discards_done = 0;
  uint64_t in_flight = 0;
};

// Waits until ext4 has discarded the blocks that a sync freed. `before` is from before that sync.
void await_discards(DiskActivity before, Deadline deadline);

}  // namespace hutch::agent
