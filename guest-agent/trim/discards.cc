#include "guest-agent/trim/discards.h"

#include <algorithm>
#include <thread>

#include "base/file.h"
#include "base/text.h"

namespace hutch::agent {
namespace {

// See Documentation/admin-guide/iostats.rst. A line starts with the disk's numbers and name.
constexpr size_t kInFlightColumn = 11;
constexpr size_t kDiscardsColumn = 14;

constexpr auto kPollInterval = std::chrono::milliseconds(1);
// Nothing is in flight between one discard and the next, so one quiet poll proves little.
constexpr int kQuietPolls = 3;
// A request that is in flight for longer is taken to be a command's read or write.
constexpr auto kLongestDiscard = std::chrono::milliseconds(250);

}  // namespace

DiskActivity DiskActivity::parse(std::string_view lines) {
  DiskActivity total;
  for (const std::string_view line : split(lines, '\n')) {
    if (const auto columns = split(line, ' '); columns.size() > kDiscardsColumn) {
      total.discards_done += parse_integer<uint64_t>(columns[kDiscardsColumn]).value_or(0);
      total.in_flight += parse_integer<uint64_t>(columns[kInFlightColumn]).value_or(0);
    }
  }
  return total;
}

DiskActivity DiskActivity::now() {
  return parse(read_file("/proc/diskstats"));
}

// A journal's commit starts a worker that sends the discards one by one, and no system call waits
// for it: see ext4_discard_work() in fs/ext4/mballoc.c. FITRIM would do the same work in the
// caller, but it loads the bitmap of every block group, and discards all free space again.
void await_discards(DiskActivity before, Deadline deadline) {
  DiskActivity last = DiskActivity::now();
  // The sync has waited for more writes since the commit, so a worker would have begun by now.
  if (last.discards_done == before.discards_done && last.in_flight == 0) {
    return;
  }
  Clock::time_point progressed_at = Clock::now();
  for (int quiet_polls = 0; quiet_polls < kQuietPolls;) {
    std::this_thread::sleep_for(kPollInterval);
    const DiskActivity next = DiskActivity::now();
    const bool has_progressed = next.discards_done != last.discards_done;
    quiet_polls = has_progressed || next.in_flight > 0 ? 0 : quiet_polls + 1;
    last = next;
    if (has_progressed) {
      progressed_at = Clock::now();
    }
    if (Clock::now() > std::min(deadline, progressed_at + kLongestDiscard)) {
      return;
    }
  }
}

}  // namespace hutch::agent
