#include "sandbox/fleet/admission.h"

#include <sys/statvfs.h>

#include "base/fail.h"
#include "base/text.h"

namespace hutch {
namespace {

uint64_t available_memory() {
  const std::string meminfo = read_file("/proc/meminfo");
  for (const std::string_view line : split(meminfo, '\n')) {
    if (line.starts_with("MemAvailable:")) {
      return parse_size(split(line, ':').back());
    }
  }
  fail(ErrorCode::kUnsupported, "/proc/meminfo has no MemAvailable");
}

}  // namespace

HostRoom measure_host_room(const Path& folder) {
  struct statvfs disk{};
  check(::statvfs(folder.c_str(), &disk), "measure the free space in {}", folder.string());
  return {.memory = available_memory(), .disk = disk.f_bavail * disk.f_frsize};
}

Admission::Ticket::Ticket(Admission& admission, uint32_t sandboxes)
    : admission_(admission), sandboxes_(sandboxes) {
  const HostRoom room = admission.room();
  const std::scoped_lock lock(admission.mutex_);
  admission.require_open();
  admission.require_memory(room, sandboxes);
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
  require_memory(left, 1);
}

void Admission::admit_storage() {
  const HostRoom left = room();
  const std::scoped_lock lock(mutex_);
  require_open();
  require_disk(left);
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

void Admission::require_memory(const HostRoom& room, uint32_t sandboxes) const {
  const uint64_t needed = (starting_ + sandboxes) * kStartingMemory;
  if (room.memory < needed || room.memory - needed < limits_.min_free_memory) {
    fail(ErrorCode::kHostFull,
         "the host is short of memory: {} is available, starting takes about {}, and {} must stay "
         "free (--min-free-memory). Pause or stop other sandboxes, and try again",
         format_size(room.memory), format_size(needed), format_size(limits_.min_free_memory));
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
