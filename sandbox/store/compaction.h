#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sandbox/store/store.h"

namespace hutch {

// Neighbouring layers of a stack, and the one layer that can stand for them.
struct Merge {
  std::vector<StoredFile> parts;
  StoredFile whole;

  // Does nothing if the stack no longer has the parts.
  void apply_to(std::vector<StoredFile>& stack) const;
};

// Compaction merges a stack that is deeper than the first of these. A save itself merges a stack
// that is deeper than the second.
inline constexpr size_t kCompactionDepth = 6;
inline constexpr size_t kMaxDepth = 20;

// Merges the top of a stack that is deeper than `depth`. Large, old layers are left alone for as
// long as can be, since rewriting them is slow and forks may share them. Hold the store.
std::optional<Merge> merge_top(Store& store, const std::vector<StoredFile>& stack, size_t depth);

}  // namespace hutch
