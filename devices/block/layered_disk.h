#pragma once

#include <memory>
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

  // For a save that the guest does not wait for. While the device is quiesced, this stops writing
  // to the scratch file, and goes on with an empty one on top. It changes nothing if it throws.
  void seal(Fd next_scratch);
  // Replaces the layers and the sealed scratch files by a durable `stack` of the same contents.
  // Requests may be in flight. It changes nothing if it throws.
  void rebase(LayerStack stack);

  Shape shape() const override { return {.size = size_, .block_size = kBlockSize}; }
  Task read(Range range, virtio::Writer& target) override;
  Task write(Range range, virtio::Reader& source) override;
  Task zero(Range range) override;
  Task flush() override;
  void prepare_to_save() override;

 private:
  struct Layers {
    Layers(IoRing& ring, LayerStack below);

    LayerStack stack;
    std::vector<IoRing::File> files;
  };

  struct Scratch {
    Scratch(IoRing& ring, Fd empty);

    Fd fd;
    IoRing::File file;
    ScratchRecord record;
    // Set once it is sealed and flushed, after which no flush has anything to add.
    bool is_final = false;
  };

  // Where a run of blocks is. `file` is null for zeros, and keeps the file open through a rebase.
  struct Place {
    std::shared_ptr<const IoRing::File> file;
    uint64_t offset = 0;
    uint64_t count = 0;
  };

  // Looks in the lowest `depth` scratch files, and then in the layers.
  Place find(uint64_t first, uint64_t max_count, size_t depth) const;
  Task flush_scratch(std::shared_ptr<Scratch> scratch);

  IoRing& ring_;
  uint64_t size_;
  std::shared_ptr<const Layers> layers_;
  // The last takes the writes, and any before it are sealed.
  std::vector<std::shared_ptr<Scratch>> scratches_;
  std::vector<IoRing::File> unsynced_;
};

}  // namespace hutch::devices
