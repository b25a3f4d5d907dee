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

// It has changed those blocks of its memory.
FrozenMachine frozen_with(std::string_view memory);

// Does to a scratch file what a monitor does.
class ScratchWriter {
 public:
  // For SandboxFiles to start.
  SandboxFiles::Start start();

  void write(std::string_view blocks);
  void flush();
  void quiesce();

 private:
  void write_record(const ScratchRecord::Update& update) const;

  Scratch scratch_;
  ScratchRecord record_;
};

// What a new owner finds, after it has collected garbage. For each sandbox and snapshot that is its
// memory or "none", a space, and its disk with all that was flushed. One that is paused has
// " paused" after that. Throws if anything is damaged.
using HomeContents = std::map<std::string, std::string>;
HomeContents read_home(const Path& root);

}  // namespace hutch
