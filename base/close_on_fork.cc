#include "base/close_on_fork.h"

#include <pthread.h>

#include <atomic>
#include <mutex>
#include <set>

namespace hutch {
namespace {

struct OpenDescriptors {
  // Guards `fds`, and is held through each fork(). Nothing is taken under it.
  std::mutex mutex;
  std::set<Fd*> fds;
  std::atomic<uint64_t> forks = 0;
};

// Never destroyed, since a static object of the program's may hold a descriptor to the very end.
OpenDescriptors& open_descriptors() {
  static OpenDescriptors* const descriptors = [] {
    const auto before = [] { open_descriptors().mutex.lock(); };
    const auto in_parent = [] {
      ++open_descriptors().forks;
      open_descriptors().mutex.unlock();
    };
    const auto in_child = [] {
      for (Fd* fd : open_descriptors().fds) {
        fd->reset();
      }
      open_descriptors().mutex.unlock();
    };
    ::pthread_atfork(before, in_parent, in_child);
    return new OpenDescriptors;
  }();
  return *descriptors;
}

}  // namespace

CloseOnFork::CloseOnFork(const std::function<Fd()>& open) {
  OpenDescriptors& descriptors = open_descriptors();
  while (!fd_) {
    const uint64_t forks = descriptors.forks;
    auto fd = std::make_unique<Fd>(open());
    const std::lock_guard lock(descriptors.mutex);
    if (descriptors.forks == forks) {
      descriptors.fds.insert(fd.get());
      fd_.reset(fd.release());
    }
  }
}

void CloseOnFork::Close::operator()(Fd* fd) const {
  const std::lock_guard lock(open_descriptors().mutex);
  open_descriptors().fds.erase(fd);
  delete fd;
}

}  // namespace hutch
