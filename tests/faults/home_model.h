#pragma once

#include <map>
#include <string>
#include <string_view>

#include "layers/scratch_disk.h"
#include "sandbox/lifecycle/sandbox_files.h"

// Memories and disks of four blocks, each written as a letter: "ab.c" has a block full of 'a', one
// of 'b', one of zeros or no change, and one of 'c'.

namespace hutch {

StoredFile add_layer(Store& store, std::string_view blocks);

// A frozen machine that has changed these blocks of its memory.
FrozenMachine frozen_with(std::string_view memory);

// Does to a scratch file what a monitor does.
class ScratchWriter {
 public:
  // The function to give SandboxFiles in place of a real start.
  SandboxFiles::Start start();

  void write(std::string_view blocks);
  void flush();
  void quiesce();
  // Quiesces, and goes on with a new scratch file.
  void seal(const Fd& next);

 private:
  struct File {
    Fd fd;
    ScratchRecord record;

    void write_record(const ScratchRecord::Update& update) const;
  };

  std::vector<File> files_;
  std::vector<Fd> unsynced_;
};

// What a new supervisor finds after it has collected garbage. Each sandbox and snapshot is
// described by its memory or "none", a space, and its disk with all that was flushed. A paused
// sandbox has " paused" after that. read_home() throws if anything is damaged.
using HomeContents = std::map<std::string, std::string>;
HomeContents read_home(const Path& root);

}  // namespace hutch
