#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "base/mapping.h"
#include "layers/layer_stack.h"
#include "layers/memory_changes.h"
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
  static constexpr size_t kHugePageSize = 2 << 20;

  LayeredMemory(uint64_t size, LayerStack stack, size_t max_mapped_runs = kMaxMappedRuns);

  MutableBytes bytes() const { return mapping_.bytes(); }

  // Keeps untouched memory around `pages` out of huge pages, until it is discarded.
  void use_small_pages(MutableBytes pages);

  // Gives whole pages back to the host. Until such a page is written again, it reads and is saved
  // as zeros or as any of its earlier contents.
  void discard(MutableBytes pages);

  // Nothing may write to the memory meanwhile.
  MemoryChanges changes(const Pagemap& pagemap) const;

  // Makes later changes relative to `stack`, which is the old stack and the changes that were last
  // taken. The memory may have been written since, so its private pages stay private.
  void rebase(LayerStack stack) { stack_ = std::move(stack); }

 private:
  using Run = LayerStack::Run;

  MutableBytes pages_of(const Extent& extent) const;
  // Moves out of `runs` those that are not worth a mapping.
  std::vector<Run> take_short_runs(std::vector<Run>& runs) const;
  // Maps the longest of `runs`, as many as `budget` allows, and returns the rest.
  std::vector<Run> map_longest(std::vector<Run> runs, size_t& budget);
  void map(const Run& run);
  void copy(const std::vector<Run>& runs);
  // Returns false if that huge page's worth was in small pages already.
  bool forbid_huge_page(uint64_t number);
  void discard_within_huge_page(const Extent& pages);
  void note_discarded(uint64_t first, uint64_t end);
  void list_discarded(uint64_t first, uint64_t end, MemoryChanges::Candidates& candidates) const;

  Mapping mapping_;
  LayerStack stack_;
  // The first page and the end of each long run that has been discarded.
  std::map<uint64_t, uint64_t> discarded_;
  // For each huge page's worth of memory, whether it is kept in small pages.
  std::vector<bool> is_split_;
};

}  // namespace hutch
