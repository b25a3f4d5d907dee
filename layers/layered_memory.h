#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "base/mapping.h"
#include "layers/layer_stack.h"
#include "layers/pagemap.h"

namespace hutch {

// Memory that starts as a stack of layers, mapped copy-on-write, so that all who use a layer share
// its untouched pages. A page that is not private always equals the stack's, unless it was
// discarded. That is how a snapshot finds what changed without any tracking of writes.
class LayeredMemory {
 public:
  // A process may have 65,530 mappings, and each run that is mapped can split another in two.
  // Past this many, the shortest runs are copied instead.
  static constexpr size_t kMaxMappedRuns = 12000;

  LayeredMemory(uint64_t size, LayerStack stack, size_t max_mapped_runs = kMaxMappedRuns);

  MutableBytes bytes() const { return mapping_.bytes(); }

  // Gives whole pages back to the host. They read as zeros afterwards.
  void discard(MutableBytes pages);

  // Adds the pages that differ from the stack. Nothing may write to the memory meanwhile.
  void save_changes(const Pagemap& pagemap, LayerWriter& writer) const;

  // Takes a stack that has the same contents as this memory, with the saved changes as its top
  // layer, and trades private pages for that layer's.
  void rebase(LayerStack stack);

 private:
  using Run = LayerStack::Run;

  MutableBytes pages_of(const Extent& extent) const;
  // Moves out of `runs` those that are not worth a mapping.
  std::vector<Run> take_short_runs(std::vector<Run>& runs) const;
  // Maps the longest of `runs`, as many as may be, and returns the rest.
  std::vector<Run> map_longest(std::vector<Run> runs);
  void map(const Run& run);
  void copy(const std::vector<Run>& runs);
  void save_discarded(uint64_t first, uint64_t end, LayerWriter& writer) const;

  Mapping mapping_;
  LayerStack stack_;
  size_t mappable_runs_;
  // The first page and the end of each run that was discarded since the last rebase.
  std::map<uint64_t, uint64_t> discarded_;
};

}  // namespace hutch
