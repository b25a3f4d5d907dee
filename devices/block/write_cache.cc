#include "devices/block/write_cache.h"

#include <algorithm>
#include <string>
#include <utility>

namespace hutch::devices {
namespace {

constexpr auto kMaxBatchDelay = std::chrono::milliseconds(50);

bool overlap(Disk::Range one, Disk::Range other) {
  return one.offset < other.offset + other.size && other.offset < one.offset + one.size;
}

// Awaiting this adds the coroutine to `waiters`.
struct JoinWaiters : std::suspend_always {
  void await_suspend(std::coroutine_handle<> request) const { waiters->push_back(request); }

  std::vector<std::coroutine_handle<>>* waiters;
};

}  // namespace

WriteCache::WriteCache(EventLoop& loop, IoRing& ring, Stall& stall)
    : stall_(stall), batch_timer_(loop, [this, &ring] {
        start_batch();
        ring.run();
      }) {}

bool WriteCache::takes(Disk::Range range) const {
  // The kernel could finish two writes to one block in either order.
  return range.size <= kMaxWriteSize && writes_.size() < kMaxWrites && !stall_.is_stalled() &&
         !loss_ &&
         std::ranges::none_of(
             writes_, [&](const Write& earlier) { return overlap(earlier.range, range); });
}

DetachedTask WriteCache::write(Disk& disk, Disk::Range range, virtio::Reader& source) {
  std::vector<std::byte> data(range.size);
  source.read(data);
  virtio::Reader copy(std::vector(1, iovec{data.data(), data.size()}));
  const auto entry = writes_.insert(writes_.end(), {.range = range, .number = next_number_++});
  if (batch_.size() + 1 == kBatchSize) {
    start_batch();
  } else {
    if (batch_.empty()) {
      batch_timer_.start(kMaxBatchDelay);
    }
    co_await JoinWaiters{.waiters = &batch_};
  }
  try {
    co_await stall_.retry([&] { return disk.write(range, copy); });
  } catch (const Error& error) {
    loss_.emplace(error.code(), std::string("the host failed to write to a disk of the guest's: ") +
                                    error.what());
  }
  const std::vector<std::coroutine_handle<>> waiters = std::move(entry->waiters);
  writes_.erase(entry);
  for (const std::coroutine_handle<> request : waiters) {
    request.resume();
  }
}

void WriteCache::start_batch() {
  for (const std::coroutine_handle<> write : std::exchange(batch_, {})) {
    write.resume();
  }
}

Task WriteCache::await_writes(Disk::Range range) {
  // Later writes do not count, or a stream of them could hold a flush back for ever.
  const auto is_awaited = [range, end = next_number_](const Write& write) {
    return write.number < end && overlap(write.range, range);
  };
  if (std::ranges::any_of(writes_, is_awaited)) {
    start_batch();
  }
  for (auto write = std::ranges::find_if(writes_, is_awaited); write != writes_.end();
       write = std::ranges::find_if(writes_, is_awaited)) {
    co_await JoinWaiters{.waiters = &write->waiters};
  }
  throw_if_lost();
}

void WriteCache::throw_if_lost() const {
  if (loss_) {
    throw SyncFailure(*loss_);
  }
}

size_t WriteCache::waiting() const {
  size_t count = 0;
  for (const Write& write : writes_) {
    count += write.waiters.size();
  }
  return count;
}

}  // namespace hutch::devices
