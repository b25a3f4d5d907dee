#include "vmm/prefaulter.h"

#include <sys/mman.h>

namespace hutch::vmm {

Prefaulter::Prefaulter(const GuestMemory& memory, WorkingSet working_set, std::optional<Vcpu> spare)
    : memory_(memory),
      spare_(std::move(spare)),
      thread_([this, runs = std::move(working_set)](const std::stop_token& stop) {
        for (auto run = runs.begin(); run != runs.end() && !stop.stop_requested(); ++run) {
          map(*run);
        }
      }) {}

// Whatever fails here, the guest gets by a fault.
void Prefaulter::map(const TouchedRun& run) const {
  const std::optional<MutableBytes> pages = memory_.slice(run.start, run.size);
  if (!pages) {
    return;
  }
  // KVM prefaults as for a read, and maps a page as writable only if it is so for the host already.
  if (run.written || !spare_) {
    ::madvise(pages->data(), pages->size(), run.written ? MADV_POPULATE_WRITE : MADV_POPULATE_READ);
  }
  if (spare_) {
    spare_->prefault(run.start, run.size);
  }
}

}  // namespace hutch::vmm
