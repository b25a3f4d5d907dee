#pragma once

#include <cstdint>
#include <vector>

#include "hutch/fd.h"
#include "layers/layer.h"

namespace hutch {

// Layers on top of each other, seen as one array of blocks: the top-most layer that has a block
// gives it, and a block that no layer has is zeros.
class LayerStack {
 public:
  // Blocks that lie side by side in one layer, or that are all zeros.
  struct Run : Extent {
    size_t layer = 0;
    uint64_t file_offset = 0;

    // The part of this run from block `from` up to block `to`.
    Run part(uint64_t from, uint64_t to) const;
  };

  LayerStack() = default;

  // The bottom layer comes first.
  explicit LayerStack(std::vector<Fd> layers);

  const std::vector<Fd>& layers() const { return layers_; }

  // The visible runs of all the layers, in the order of their blocks.
  const std::vector<Run>& runs() const { return runs_; }

  // The runs of one layer, including those that a higher layer hides.
  std::vector<Run> runs_of_layer(size_t layer) const;

  // The longest run that starts at block `first` and has at most `max_count` blocks.
  Run run_at(uint64_t first, uint64_t max_count) const;

  // `buffer` is a whole number of blocks.
  void read(uint64_t first, MutableBytes buffer) const;

  // Writes one layer that has the same effect as all of these.
  void merge_into(LayerWriter& writer) const;
  // Writes what the higher layers leave visible of one layer.
  void copy_visible(size_t layer, LayerWriter& writer) const;

 private:
  void cover_with(size_t layer);
  void copy_run(const Run& run, LayerWriter& writer) const;

  std::vector<Fd> layers_;
  std::vector<Run> runs_;
};

}  // namespace hutch
