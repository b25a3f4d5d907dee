#include "layers/layer_stack.h"

#include <algorithm>

#include "base/io.h"

namespace hutch {

LayerStack::Run LayerStack::Run::part(uint64_t from, uint64_t to) const {
  Run part = *this;
  part.first = from;
  part.count = to - from;
  part.file_offset += (from - first) * kBlockSize;
  return part;
}

LayerStack::LayerStack(std::vector<Fd> layers) : layers_(std::move(layers)) {
  for (size_t layer = 0; layer < layers_.size(); ++layer) {
    cover_with(layer);
  }
}

std::vector<LayerStack::Run> LayerStack::runs_of_layer(size_t layer) const {
  std::vector<Run> runs;
  uint64_t file_offset = 0;
  for (const Extent& extent : read_extents(layers_[layer].get())) {
    runs.push_back({extent, layer, file_offset});
    file_offset += extent.zero ? 0 : extent.count * kBlockSize;
  }
  return runs;
}

void LayerStack::cover_with(size_t layer) {
  std::vector<Run> covered;
  auto below = runs_.cbegin();
  uint64_t position = 0;
  const auto keep_below_until = [&](uint64_t limit) {
    for (; below != runs_.cend() && below->first < limit; ++below) {
      const uint64_t from = std::max(below->first, position);
      const uint64_t to = std::min(below->end(), limit);
      if (from < to) {
        covered.push_back(below->part(from, to));
      }
      if (below->end() > limit) {
        break;
      }
    }
  };

  for (const Run& run : runs_of_layer(layer)) {
    keep_below_until(run.first);
    covered.push_back(run);
    position = run.end();
  }
  keep_below_until(UINT64_MAX);
  runs_ = std::move(covered);
}

LayerStack::Run LayerStack::run_at(uint64_t first, uint64_t max_count) const {
  const auto next = std::ranges::upper_bound(runs_, first, {}, &Run::end);
  if (next != runs_.end() && next->first <= first) {
    return next->part(first, first + std::min(max_count, next->end() - first));
  }
  const uint64_t gap = next == runs_.end() ? max_count : next->first - first;
  return {{.first = first, .count = std::min(gap, max_count), .zero = true}};
}

void LayerStack::read(uint64_t first, MutableBytes buffer) const {
  while (!buffer.empty()) {
    const Run run = run_at(first, buffer.size() / kBlockSize);
    const MutableBytes target = buffer.first(run.count * kBlockSize);
    if (run.zero) {
      std::ranges::fill(target, std::byte{0});
    } else {
      read_at(layers_[run.layer].get(), run.file_offset, target);
    }
    buffer = buffer.subspan(target.size());
    first = run.end();
  }
}

void LayerStack::merge_into(LayerWriter& writer) const {
  for (const Run& run : runs_) {
    copy_run(run, writer);
  }
}

void LayerStack::copy_visible(size_t layer, LayerWriter& writer) const {
  for (const Run& run : runs_) {
    if (run.layer == layer) {
      copy_run(run, writer);
    }
  }
}

void LayerStack::copy_run(const Run& run, LayerWriter& writer) const {
  constexpr uint64_t kChunkBlocks = 256;
  if (run.zero) {
    writer.add_zeros(run.first, run.count);
    return;
  }
  std::vector<std::byte> chunk;
  for (uint64_t first = run.first; first < run.end(); first += kChunkBlocks) {
    chunk.resize(std::min(kChunkBlocks, run.end() - first) * kBlockSize);
    read(first, chunk);
    writer.add_data(first, chunk);
  }
}

}  // namespace hutch
