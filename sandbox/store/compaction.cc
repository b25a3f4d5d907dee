#include "sandbox/store/compaction.h"

#include <algorithm>
#include <numeric>

#include "base/size.h"
#include "layers/layer_stack.h"

namespace hutch {
namespace {

constexpr uint64_t kLeastHiddenBytes = 4 * kMiB;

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

StoredFile write_layer(Store& store, const std::stop_token& stop,
                       const std::function<void(LayerWriter&)>& fill) {
  Draft draft = store.draft(stop);
  LayerWriter writer = draft.layer_writer();
  fill(writer);
  writer.finish();
  StoredFile layer = draft.commit();
  store.sync();
  return layer;
}

// A new layer gets a new hash, which would vouch for any damage that it copied.
LayerStack open_verified(Store& store, const std::vector<StoredFile>& layers,
                         const std::stop_token& stop) {
  std::vector<Fd> files;
  files.reserve(layers.size());
  for (const StoredFile& layer : layers) {
    files.push_back(store.verify(layer, stop));
  }
  return LayerStack(std::move(files));
}

// For each layer, the bytes that no higher one hides. This reads only the indexes, unchecked.
std::vector<uint64_t> visible_bytes(const Store& store, const std::vector<StoredFile>& layers) {
  std::vector<Fd> files;
  files.reserve(layers.size());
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
    stack.insert(stack.erase(found.begin(), found.end()), replacement.begin(), replacement.end());
  }
}

std::optional<Merge> merge_top(Store& store, const std::vector<StoredFile>& stack, size_t depth,
                               const std::stop_token& stop) {
  if (stack.size() <= depth) {
    return std::nullopt;
  }
  Merge merge;
  merge.parts.assign(stack.begin() + static_cast<ptrdiff_t>(choose_start(stack)), stack.end());
  const LayerStack parts = open_verified(store, merge.parts, stop);
  merge.replacement = {
      write_layer(store, stop, [&](LayerWriter& writer) { parts.merge_into(writer); })};
  return merge;
}

std::optional<Merge> drop_hidden(Store& store, const std::vector<StoredFile>& stack,
                                 uint64_t max_size, const std::stop_token& stop) {
  const auto is_candidate = [](const StoredFile& layer) {
    return !layer.shared && !layer.inherited && layer.size > kLeastHiddenBytes;
  };
  // The parts go up to the top, since a rewritten layer is right only under those that hid it.
  Merge merge;
  merge.parts.assign(std::ranges::find_if(stack, is_candidate), stack.end());
  if (merge.parts.size() < 2) {
    return std::nullopt;
  }
  const std::vector<uint64_t> visible = visible_bytes(store, merge.parts);
  std::vector<size_t> sparse;
  for (size_t layer = 0; layer < visible.size(); ++layer) {
    const uint64_t hidden = merge.parts[layer].size - visible[layer];
    if (is_candidate(merge.parts[layer]) && hidden > std::max(visible[layer], kLeastHiddenBytes)) {
      sparse.push_back(layer);
    }
  }
  if (sparse.empty()) {
    return std::nullopt;
  }
  merge.parts.erase(merge.parts.begin(), merge.parts.begin() + static_cast<ptrdiff_t>(sparse[0]));
  if (std::transform_reduce(merge.parts.begin(), merge.parts.end(), uint64_t{0}, std::plus(),
                            std::mem_fn(&StoredFile::size)) > max_size) {
    return std::nullopt;
  }
  const LayerStack parts = open_verified(store, merge.parts, stop);
  merge.replacement = merge.parts;
  for (const size_t layer : sparse) {
    const size_t part = layer - sparse[0];
    merge.replacement[part] =
        write_layer(store, stop, [&](LayerWriter& writer) { parts.copy_visible(part, writer); });
  }
  return merge;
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
