#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "sandbox/store/store.h"

namespace hutch {

// Neighbouring layers of a stack, and smaller or fewer layers that can stand for them.
struct Merge {
  std::vector<StoredFile> parts;
  std::vector<StoredFile> replacement;

  // Does nothing if the stack no longer has the parts.
  void apply_to(std::vector<StoredFile>& stack) const;
};

// Compaction merges a stack that is deeper than the first of these. A save itself merges a stack
// that is deeper than the second.
inline constexpr size_t kCompactionDepth = 6;
inline constexpr size_t kMaxDepth = 20;

// Merges the top of a stack that is deeper than `depth`. Large, old layers are left alone for as
// long as can be, since rewriting them is slow and forks may share them. Hold the store.
std::optional<Merge> merge_top(Store& store, const std::vector<StoredFile>& stack, size_t depth,
                               const std::stop_token& stop = {});

// Rewrites each layer that higher ones hide most of, as after a file has been deleted, with only
// what is left of it. It leaves alone the layers that the sandbox has inherited, since others have
// those too, and reads no more than `max_size`. Hold the store.
std::optional<Merge> drop_hidden(Store& store, const std::vector<StoredFile>& stack,
                                 uint64_t max_size = UINT64_MAX, const std::stop_token& stop = {});

// A merge, or none, for each stack of a manifest.
struct Compaction {
  using Merger = std::function<std::optional<Merge>(const std::vector<StoredFile>& stack)>;

  Compaction(const Manifest& manifest, const Merger& merge);

  bool empty() const { return !memory && !disk; }
  Manifest applied_to(Manifest manifest) const;

  std::optional<Merge> memory;
  std::optional<Merge> disk;
};

}  // namespace hutch
