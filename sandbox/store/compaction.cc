#include "sandbox/store/compaction.h"

#include <algorithm>

#include "base/size.h"
#include "layers/layer_stack.h"

namespace hutch {
namespace {

constexpr uint64_t kLeastHiddenBytes = 8 * kMiB;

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

Merge merge_from(Store& store, const std::vector<StoredFile>& stack, size_t start) {
  Merge merge;
  merge.parts.assign(stack.begin() + static_cast<ptrdiff_t>(start), stack.end());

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

// For each layer, the bytes that no higher one hides. This reads only the indexes, and does not
// check the files: a merge does that.
std::vector<uint64_t> visible_bytes(const Store& store, std::span<const StoredFile> layers) {
  std::vector<Fd> files;
  for (const StoredFile& layer : layers) {
    files.push_back(open_file(store.path_of(layer), O_RDONLY));
  }
  const LayerStack stack(std::move(files));
  std::vector<uint64_t> visible(layers.size());
  for (const LayerStack::Run& run : stack.runs()) {
    visible[run.layer] += run.zero ? 0 : run.count * kBlockSize;
  }
  return visible;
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
  return merge_from(store, stack, choose_start(stack));
}

std::optional<Merge> merge_hidden(Store& store, const std::vector<StoredFile>& stack,
                                  uint64_t max_size) {
  size_t lowest = stack.size();
  uint64_t size = 0;
  while (lowest > 0 && !stack[lowest - 1].shared && stack[lowest - 1].size <= max_size - size) {
    size += stack[--lowest].size;
  }
  if (stack.size() - lowest < 2 || size < kLeastHiddenBytes) {
    return std::nullopt;
  }
  const std::vector<uint64_t> visible = visible_bytes(store, std::span(stack).subspan(lowest));

  // The best start frees the most bytes beyond those that it writes again.
  std::optional<size_t> best;
  uint64_t best_gain = 0;
  uint64_t kept = 0;
  uint64_t hidden = 0;
  for (size_t start = stack.size(); start-- > lowest;) {
    kept += visible[start - lowest];
    hidden += stack[start].size - visible[start - lowest];
    if (hidden >= kLeastHiddenBytes && hidden > kept + best_gain) {
      best = start;
      best_gain = hidden - kept;
    }
  }
  return best ? std::optional(merge_from(store, stack, *best)) : std::nullopt;
}

Compaction::Compaction(const Manifest& manifest, const Merger& merge)
    : memory(manifest.machine ? merge(manifest.machine->memory) : std::nullopt),
      disk(merge(manifest.disk)) {}

Manifest Compaction::applied_to(Manifest manifest) const {
  if (memory && manifest.machine) {
    memory->apply_to(manifest.machine->memory);
  }
  if (disk) {
    disk->apply_to(manifest.disk);
  }
  return manifest;
}

}  // namespace hutch
