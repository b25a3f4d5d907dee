#include "service/fleet/admission.h"

#include <algorithm>

#include "base/fail.h"

namespace hutch {
namespace {

constexpr std::chrono::seconds kTermOfPromise{20};

// A floor in bytes that suits a host could be all that a container has.
uint64_t scaled_floor(uint64_t floor, uint64_t total) {
  return std::min(floor, total / 8);
}

}  // namespace

Admission::Ticket::Ticket(Admission& admission, uint32_t sandboxes)
    : admission_(admission), sandboxes_(sandboxes) {
  const HostRoom room = admission.room();
  const std::scoped_lock lock(admission.mutex_);
  admission.require_open();
  admission.require_memory(room, sandboxes * kStartingMemory);
  admission.require_disk(room);
  admission.starting_ += sandboxes;
}

Admission::Ticket::~Ticket() {
  const std::scoped_lock lock(admission_.mutex_);
  admission_.starting_ -= sandboxes_;
  admission_.ticket_returned_.notify_all();
}

void Admission::admit_wake() {
  const HostRoom left = room();
  const std::scoped_lock lock(mutex_);
  require_open();
  require_memory(left, kStartingMemory);
}

void Admission::admit_return(uint64_t memory) {
  const HostRoom left = room();
  const std::scoped_lock lock(mutex_);
  require_open();
  promises_.erase(promises_.begin(), promises_.upper_bound(Clock::now()));
  memory = std::max(memory, kStartingMemory);
  uint64_t promised = 0;
  for (const auto& [lapses, bytes] : promises_) {
    promised += bytes;
  }
  require_memory(left, promised + memory);
  promises_.emplace(Clock::now() + kTermOfPromise, memory);
}

void Admission::admit_storage() {
  const HostRoom left = room();
  const std::scoped_lock lock(mutex_);
  require_open();
  require_disk(left);
}

int64_t Admission::memory_margin() const {
  const auto margin_of = [&](uint64_t available, uint64_t total) {
    return static_cast<int64_t>(available) -
           static_cast<int64_t>(scaled_floor(limits_.min_free_memory, total) / 2);
  };
  const HostRoom left = room();
  int64_t margin = margin_of(left.memory, left.total_memory);
  for (const CgroupRoom& cgroup : left.cgroups) {
    margin = std::min(margin, margin_of(cgroup.available, cgroup.limit));
  }
  return margin;
}

void Admission::close() {
  std::unique_lock lock(mutex_);
  closed_ = true;
  ticket_returned_.wait(lock, [&] { return starting_ == 0; });
}

void Admission::require_open() const {
  if (closed_) {
    fail(ErrorCode::kUnavailable, "the service is shutting down: try again once it is back");
  }
}

void Admission::require_memory(const HostRoom& room, uint64_t more) const {
  const uint64_t needed = starting_ * kStartingMemory + more;
  const auto require = [&](std::string_view what, uint64_t available, uint64_t floor) {
    if (available < needed || available - needed < floor) {
      fail(ErrorCode::kHostFull,
           "{} is short of memory: {} is available, starting takes about {}, and {} must stay "
           "free (--min-free-memory). Pause or stop other sandboxes, and try again",
           what, format_size(available), format_size(needed), format_size(floor));
    }
  };
  require("the host", room.memory, limits_.min_free_memory);
  for (const CgroupRoom& cgroup : room.cgroups) {
    require("the cgroup " + cgroup.path.native(), cgroup.available,
            scaled_floor(limits_.min_free_memory, cgroup.limit));
  }
}

void Admission::require_disk(const HostRoom& room) const {
  if (room.disk < limits_.min_free_disk) {
    fail(ErrorCode::kHostFull,
         "the host is short of disk: {} is free, and {} must stay free (--min-free-disk). Stop "
         "sandboxes, or delete snapshots or volumes, and try again",
         format_size(room.disk), format_size(limits_.min_free_disk));
  }
}

}  // namespace hutch
