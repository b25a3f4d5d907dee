#include "sandbox/store/compaction.h"

#include <algorithm>

#include "layers/layer_stack.h"

namespace hutch {
namespace {

// The index of the lowest layer to merge.
size_t choose_start(const std::vector<StoredFile>& stack) {
  size_t start = stack.size() - 1;
  uint64_t merged_size = stack.back().size;
  while (start > 0 && !stack[start - 1].shared) {
    const bool still_too_deep = start >= kCompactionDepth - 1;
    const bool cheap = stack[start - 1].size <= 2 * merged_size;
    if (!still_too_deep && !cheap) {
      break;
    }
    --start;
    merged_size += stack[start].size;
  }
  return start;
}

}  // namespace

void Merge::apply_to(std::vector<StoredFile>& stack) const {
  const auto found = std::ranges::search(stack, parts, {}, &StoredFile::name, &StoredFile::name);
  if (!found.empty()) {
    stack.insert(stack.erase(found.begin(), found.end()), whole);
  }
}

std::optional<Merge> merge_top(Store& store, const std::vector<StoredFile>& stack, size_t depth) {
  if (stack.size() <= depth) {
    return std::nullopt;
  }
  Merge merge;
  merge.parts.assign(stack.begin() + static_cast<ptrdiff_t>(choose_start(stack)), stack.end());

  // The merged layer gets a new hash, which would vouch for any damage that it copied.
  std::vector<Fd> layers;
  layers.reserve(merge.parts.size());
  for (const StoredFile& part : merge.parts) {
    layers.push_back(store.verify(part));
  }
  Draft draft = store.draft();
  LayerWriter writer = draft.layer_writer();
  LayerStack(std::move(layers)).merge_into(writer);
  writer.finish();
  merge.whole = draft.commit();
  store.sync();
  return merge;
}

}  // namespace hutch
