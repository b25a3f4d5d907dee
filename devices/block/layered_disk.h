#pragma once

#include <vector>

#include "devices/block/disk.h"
#include "devices/block/io_ring.h"
#include "layers/layer_stack.h"
#include "layers/scratch_disk.h"

namespace hutch::devices {

// A sandbox's root disk: immutable layers under a scratch file that takes all changes. Its blocks
// are the layers' 4 KiB, so a write never has to read from below first.
class LayeredDisk : public Disk {
 public:
  // `scratch` is an empty file, open for reading and writing. `size` is whole blocks, and at most
  // kMaxDiskSize.
  LayeredDisk(IoRing& ring, LayerStack stack, Fd scratch, uint64_t size);

  // Has the first flush of a change also sync `file`: a file or folder without which the scratch
  // file could not be used after a power cut.
  void sync_at_next_flush(const Fd& file) { unsynced_.emplace_back(ring_, file.get()); }

  // After a snapshot, while the device is still quiesced: goes on with a durable `stack` that has
  // all the disk's contents, and a new empty scratch file. Changes nothing if it throws.
  void rebase(LayerStack stack, Fd scratch);

  Shape shape() const override { return {.size = size_, .block_size = kBlockSize}; }
  Task read(Range range, virtio::Writer& target) override;
  Task write(Range range, virtio::Reader& source) override;
  Task zero(Range range) override;
  Task flush() override;
  void prepare_to_save() override;

 private:
  struct Files {
    Files(IoRing& ring, LayerStack below, Fd empty_scratch);

    LayerStack stack;
    std::vector<IoRing::File> layers;
    Fd scratch_fd;
    IoRing::File scratch;
    ScratchRecord record;
  };

  IoRing& ring_;
  uint64_t size_;
  Files files_;
  std::vector<IoRing::File> unsynced_;
};

}  // namespace hutch::devices
