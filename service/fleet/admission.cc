#include "service/fleet/admission.h"

#include <algorithm>
#include <utility>

#include "base/fail.h"

namespace hutch {
namespace {

constexpr std::chrono::seconds kSetAsideTime{20};

// A floor that suits a whole host could be all the memory that a container has.
uint64_t scaled_floor(uint64_t floor, uint64_t total) {
  return std::min(floor, total / 8);
}

}  // namespace

Admission::Ticket::Ticket(Admission& admission, uint32_t sandboxes, Kind kind)
    : admission_(admission), sandboxes_(sandboxes) {
  const Headroom headroom = admission.headroom();
  const std::scoped_lock lock(admission.mutex_);
  admission.require_open();
  if (kind != Kind::kAwaitedWake) {
    admission.require_memory(headroom, sandboxes * kStartingMemory);
  }
  if (kind == Kind::kNew) {
    admission.require_disk(headroom);
  }
  admission.starting_ += sandboxes;
}

Admission::Ticket::~Ticket() {
  const std::scoped_lock lock(admission_.mutex_);
  admission_.starting_ -= sandboxes_;
  admission_.ticket_returned_.notify_all();
}

void Admission::set_aside(uint64_t memory, bool is_overdue) {
  const int64_t margin = is_overdue ? memory_margin() : 0;
  const Headroom left = headroom();
  const std::scoped_lock lock(mutex_);
  require_open();
  set_aside_.erase(set_aside_.begin(), set_aside_.upper_bound(clock_.now()));
  memory = std::max(memory, kStartingMemory);
  uint64_t promised = 0;
  for (const auto& [until, bytes] : set_aside_) {
    promised += bytes;
  }
  if (std::cmp_less(margin, promised + memory)) {
    require_memory(left, promised + memory);
  }
  set_aside_.emplace(clock_.now() + kSetAsideTime, memory);
}

void Admission::admit_storage() {
  const Headroom left = headroom();
  const std::scoped_lock lock(mutex_);
  require_open();
  require_disk(left);
}

int64_t Admission::memory_margin() const {
  const auto margin_of = [&](uint64_t available, uint64_t total) {
    return static_cast<int64_t>(available) -
           static_cast<int64_t>(scaled_floor(limits_.min_free_memory, total) / 2);
  };
  const Headroom left = headroom();
  int64_t margin = margin_of(left.memory, left.total_memory);
  for (const CgroupHeadroom& cgroup : left.cgroups) {
    margin = std::min(margin, margin_of(cgroup.available, cgroup.limit));
  }
  return margin;
}

void Admission::close() {
  const std::scoped_lock lock(mutex_);
  closed_ = true;
}

void Admission::await_tickets() {
  std::unique_lock lock(mutex_);
  ticket_returned_.wait(lock, [&] { return starting_ == 0; });
}

void Admission::require_open() const {
  if (closed_) {
    fail(ErrorCode::kUnavailable, "the service is shutting down: try again once it is back");
  }
}

void Admission::require_memory(const Headroom& headroom, uint64_t more) const {
  const uint64_t needed = starting_ * kStartingMemory + more;
  const auto require = [&](std::string_view what, uint64_t available, uint64_t floor) {
    if (available < needed || available - needed < floor) {
      fail(ErrorCode::kHostFull,
           "{} is short of memory: {} is available, starting takes about {}, and {} must stay "
           "free (--min-free-memory). Pause or stop other sandboxes, and try again",
           what, format_size(available), format_size(needed), format_size(floor));
    }
  };
  require("the host", headroom.memory, limits_.min_free_memory);
  for (const CgroupHeadroom& cgroup : headroom.cgroups) {
    require("the cgroup " + cgroup.path.native(), cgroup.available,
            scaled_floor(limits_.min_free_memory, cgroup.limit));
  }
}

void Admission::require_disk(const Headroom& headroom) const {
  if (headroom.disk < limits_.min_free_disk) {
    fail(ErrorCode::kHostFull,
         "the host is short of disk: {} is free, and {} must stay free (--min-free-disk). Stop "
         "sandboxes, or delete snapshots or volumes, and try again",
         format_size(headroom.disk), format_size(limits_.min_free_disk));
  }
}

}  // namespace hutch
