#include "sandbox/store/holds.h"

#include <fcntl.h>

#include <optional>
#include <utility>
#include <vector>

#include "base/fail.h"
#include "base/random.h"

namespace hutch {
namespace {

constexpr off_t kHoldBytes = off_t{1} << 62;
constexpr std::chrono::milliseconds kHoldPollInterval(20);

// The byte of some hold from `first` up to `end`.
std::optional<off_t> find_hold(const Fd& folder, off_t first, off_t end) {
  struct flock lock{.l_type = F_WRLCK, .l_start = first, .l_len = end - first};
  check(::fcntl(folder.get(), F_OFD_GETLK, &lock), "look for the store's users");
  return lock.l_type == F_UNLCK ? std::nullopt : std::optional(lock.l_start);
}

// The kernel names one lock of a range, and any one, so each that it names splits the range.
std::vector<off_t> find_holds(const Fd& folder) {
  std::vector<off_t> holds;
  std::vector<std::pair<off_t, off_t>> ranges{{0, kHoldBytes}};
  while (!ranges.empty()) {
    const auto [first, end] = ranges.back();
    ranges.pop_back();
    if (const auto hold = first < end ? find_hold(folder, first, end) : std::nullopt) {
      holds.push_back(*hold);
      ranges.insert(ranges.end(), {{first, *hold}, {*hold + 1, end}});
    }
  }
  return holds;
}

}  // namespace

FileLock take_hold(const Path& folder) {
  // The collector of release 0.1.0 knows only this flock, and would delete the holder's files.
  FileLock hold(folder, LOCK_SH);
  uint64_t byte = 0;
  fill_random(mutable_bytes_of(byte));
  struct flock lock{
      .l_type = F_RDLCK, .l_start = static_cast<off_t>(byte % kHoldBytes), .l_len = 1};
  check(::fcntl(hold.fd(), F_OFD_SETLK, &lock), "lock {}", folder.native());
  return hold;
}

bool wait_for_holds(const Path& folder, Deadline deadline, const std::stop_token& stop) {
  const Fd opened = open_file(folder, O_RDONLY);
  for (const off_t hold : find_holds(opened)) {
    while (find_hold(opened, hold, hold + 1)) {
      if (Clock::now() >= deadline) {
        return false;
      }
      wait_ready(-1, 0, Clock::now() + kHoldPollInterval, stop);
    }
  }
  return true;
}

}  // namespace hutch
