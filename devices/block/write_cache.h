#pragma once

#include <coroutine>
#include <cstdint>
#include <list>
#include <optional>
#include <vector>

#include "base/event_loop.h"
#include "devices/block/disk.h"
#include "devices/block/stall.h"

namespace hutch::devices {

// Answers small writes at once from a copy, and passes them to the disk in batches. This is the
// volatile cache that VIRTIO_BLK_F_FLUSH allows (virtio 1.2, 5.2.6.2).
//
// On most file systems, ext4 included, io_uring hands each buffered write to a worker thread
// (io_write() in Linux), and the trip there and back costs more than a small write does. Calling
// pwritev(2) instead would stall every device whenever the host throttles a writer.
class WriteCache {
 public:
  static constexpr uint64_t kMaxWriteSize = 16 << 10;
  static constexpr size_t kBatchSize = 8;
  // One batch fills while another is written.
  static constexpr size_t kMaxWrites = 2 * kBatchSize;

  WriteCache(EventLoop& loop, IoRing& ring, Stall& stall);

  // Whether write() may be called. The cache takes nothing while the host refuses requests.
  bool takes(Disk::Range range) const;

  // Copies the data, and adds the write to the next batch.
  DetachedTask write(Disk& disk, Disk::Range range, virtio::Reader& source);

  // Starts the writes of the batch, however few. The caller then runs the ring.
  void start_batch();

  // Waits for those of the writes now in the cache that overlap `range`, and calls throw_if_lost().
  Task await_writes(Disk::Range range);

  // Throws SyncFailure once any write has failed, since the guest was told that it had succeeded.
  void throw_if_lost() const;

  size_t size() const { return writes_.size(); }
  // How many requests wait in await_writes(), with no I/O in flight.
  size_t waiting() const;

 private:
  struct Write {
    Disk::Range range;
    uint64_t number;
    std::vector<std::coroutine_handle<>> waiters;
  };

  Stall& stall_;
  std::list<Write> writes_;  // Oldest first. No two overlap.
  std::vector<std::coroutine_handle<>> batch_;
  Timer batch_timer_;
  uint64_t next_number_ = 0;
  std::optional<SyncFailure> loss_;
};

}  // namespace hutch::devices
