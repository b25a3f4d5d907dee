#pragma once

#include <sys/uio.h>

#include <bitset>
#include <cstdint>
#include <memory>
#include <vector>

#include "base/event_loop.h"
#include "devices/block/task.h"
#include "hutch/error.h"

struct io_uring;
struct io_uring_sqe;

namespace hutch::devices {

// A sync has failed, so the host may have dropped any write to the file since the sync before.
struct SyncFailure : Error {
  using Error::Error;
};

// The one io_uring of a monitor, shared by its disks, which it must outlive.
//
// io_uring goes around seccomp, so the ring is restricted before it is enabled: it can read, write,
// sync and punch holes, and only in registered files. Guest memory is never registered, since
// pinning a page of a private mapping would copy it.
//
// Once it is made, it needs io_uring_enter(2), and io_uring_register(2) to add or drop a file.
class IoRing {
 public:
  static constexpr unsigned kMaxFiles = 256;

  // A file that the ring holds open, with or without the descriptor that it came from.
  class File {
   public:
    File(IoRing& ring, int fd);
    File(File&& other) noexcept;
    File& operator=(File&& other) noexcept;
    ~File();

    // These transfer everything or throw.
    Task read(uint64_t offset, std::vector<iovec> buffers) const;
    Task write(uint64_t offset, std::vector<iovec> buffers) const;

    // fdatasync(2). After one SyncFailure, every later call throws too. Linux reports a failed
    // writeback once and marks the pages clean, so a second sync would succeed without them.
    Task sync();

    // Throws kUnsupported on a file system that has no holes, or will not make one.
    Task punch_hole(uint64_t offset, uint64_t size) const;

   private:
    Task transfer(int opcode, uint64_t offset, std::vector<iovec> buffers) const;

    IoRing* ring_;
    unsigned index_ = 0;
    int sync_error_ = 0;
  };

  explicit IoRing(EventLoop& loop);
  IoRing(const IoRing&) = delete;
  IoRing& operator=(const IoRing&) = delete;
  ~IoRing();

  // Hands the kernel what tasks have asked for, and resumes those whose operations have ended.
  // Reads from the page cache end at once, so they need no trip through the loop.
  void run();

  // Like run(), but blocks until an operation ends.
  void wait();

  // For tests of what the ring refuses.
  io_uring& native_handle() { return *ring_; }

 private:
  class Operation;
  struct Close {
    void operator()(io_uring* ring) const;
  };

  io_uring_sqe& next_entry();
  void submit(unsigned wait_for);
  void resume_completed();

  std::unique_ptr<io_uring, Close> ring_;
  std::bitset<kMaxFiles> files_in_use_;
  EventLoop::Watch watch_;
};

}  // namespace hutch::devices
