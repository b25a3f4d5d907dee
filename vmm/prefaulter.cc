#include "vmm/prefaulter.h"

#include <sys/mman.h>

namespace hutch::vmm {

Prefaulter::Prefaulter(const GuestMemory& memory, WorkingSet working_set)
    : memory_(memory), runs_(std::move(working_set)) {
  if (has_work()) {
    thread_ = std::jthread([this](const std::stop_token& stop) { work(stop); });
  }
}

void Prefaulter::proceed(std::optional<Vcpu> spare) {
  const std::lock_guard lock(mutex_);
  spare_ = std::move(spare);
  may_proceed_ = true;
  changed_.notify_one();
}

// Failures are ignored: the guest faults in any page that is left out.
void Prefaulter::work(const std::stop_token& stop) {
  for (const TouchedRun& run : runs_) {
    if (run.written && !stop.stop_requested()) {
      populate(run, MADV_POPULATE_WRITE);
    }
  }
  {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, stop, [this] { return may_proceed_; });
  }
  // KVM prefaults as for a read, and maps a page as writable if it is so for the host already.
  // The other runs list the written pages again, so skipping those runs leaves no page out.
  for (const TouchedRun& run : runs_) {
    if (run.written || stop.stop_requested()) {
      continue;
    }
    if (spare_) {
      spare_->prefault(run.start, run.size);
    } else {
      populate(run, MADV_POPULATE_READ);
    }
  }
}

void Prefaulter::populate(const TouchedRun& run, int advice) const {
  if (const std::optional<Bytes> pages = memory_.view(run.start, run.size)) {
    ::madvise(const_cast<std::byte*>(pages->data()), pages->size(), advice);
  }
}

}  // namespace hutch::vmm
