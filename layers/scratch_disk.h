#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "layers/layer.h"

// A scratch file holds what a running guest has changed on its layered disk. It starts empty and is
// sparse, and block N of the disk always has the same place in it:
//
//   flushed record | quiesced record | block 0, block 1, ...
//
// A record says, in two bits for each block, whether the file holds it. It is a header and a page
// for each 64 MiB of the disk. The header lists the pages in use, so that reading a record takes
// time in proportion to what was written. Holes are never trusted to mean anything.
//
// The flushed record is written only after the data that it names is durable, so it is still true
// after a power cut. The quiesced record has the pages that changed since the last flush. It is
// written for a snapshot with no sync, so it could reach the disk before its data does. That is why
// it must not overwrite the flushed record.

namespace hutch {

inline constexpr uint64_t kMaxDiskSize = uint64_t{1} << 40;

// Which moment of the disk to read from a scratch file.
enum class ScratchPoint : uint8_t {
  kLastFlush,  // The guest's last flush. Valid after any crash, even the host's.
  kQuiesced,   // Every write. Valid only if the guest has not run since it was frozen.
};

// For the supervisor: adds every changed block of a scratch file to `writer`, without finishing it.
// The monitor wrote the file, so nothing in it is trusted: whatever is wrong throws kMalformedData,
// and at most `disk_size` bytes are added.
void append_scratch(int scratch, uint64_t disk_size, ScratchPoint point, LayerWriter& writer);

// Whether the guest has flushed any change to the scratch file.
bool has_flushed_changes(int scratch);

// For the monitor: the record in memory. It takes 4 KiB for each 64 MiB of the disk that was
// touched, and does no I/O itself.
class ScratchRecord {
 public:
  enum class State : uint8_t { kUnchanged, kData, kZero };

  struct Run {
    State state;
    uint64_t count;
  };

  // What to write to the file to bring one of its records up to date.
  struct Update {
    struct Write {
      uint64_t offset;
      std::string bytes;
    };
    std::vector<Write> writes;
    uint64_t version = 0;
  };

  static uint64_t offset_of_block(uint64_t block);

  // A run of one state that starts at block `first`, with 1 to `max_count` blocks.
  Run run_at(uint64_t first, uint64_t max_count) const;
  void set(uint64_t first, uint64_t count, State state);

  // Copies the record, so that later changes cannot reach the file ahead of their data.
  Update update_for(ScratchPoint point) const;

  // The update for kLastFlush is now durable.
  void mark_flushed(const Update& update) { flushed_version_ = update.version; }

 private:
  struct Page {
    std::string states;
    uint64_t version = 0;  // Of its last change.
  };

  std::map<uint64_t, Page> pages_;
  uint64_t version_ = 0;
  uint64_t flushed_version_ = 0;
};

}  // namespace hutch
