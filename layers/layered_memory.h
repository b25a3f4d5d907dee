#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "base/mapping.h"
#include "layers/layer_stack.h"
#include "layers/pagemap.h"

namespace hutch {

// Memory that starts as a stack of layers, mapped copy-on-write, so that all machines on a layer
// share its untouched pages. A page that is not private always equals the stack's, unless it was
// discarded. So a save finds the changes among the private pages, with no tracking of writes.
class LayeredMemory {
 public:
  // By default a process may have 65,530 mappings (vm.max_map_count), and mapping a run can split
  // another mapping in two. Past this many runs, the shortest are copied instead.
  static constexpr size_t kMaxMappedRuns = 12000;

  LayeredMemory(uint64_t size, LayerStack stack, size_t max_mapped_runs = kMaxMappedRuns);

  MutableBytes bytes() const { return mapping_.bytes(); }

  // Gives whole pages back to the host. They read as zeros afterwards.
  void discard(MutableBytes pages);

  // Adds the pages that differ from the stack. Nothing may write to the memory meanwhile.
  void save_changes(const Pagemap& pagemap, LayerWriter& writer) const;

  // `stack` must have the same contents as this memory, with the saved changes as its top layer.
  // Maps that layer over the private pages, which frees them.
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
