#include "layers/memory_changes.h"

#include <cstring>
#include <span>
#include <utility>

namespace hutch {
namespace {

// A bottom layer keeps gaps of zeros up to this many pages as data, so that it maps in few pieces.
constexpr uint64_t kBridgedGap = 32;

// Compares pages of memory with a stack, and adds those that differ to a new layer.
class ChangeFinder {
 public:
  ChangeFinder(Bytes memory, std::span<const Mapping> layers, LayerWriter& writer)
      : memory_(memory), layers_(layers), writer_(writer) {}

  // `below` is what the stack has for the page.
  void examine_page(const LayerStack::Run& below) {
    const Bytes page = memory_.subspan(below.first * kBlockSize, kBlockSize);
    if (!below.zero) {
      const Bytes old_page = layers_[below.layer].bytes().subspan(below.file_offset, kBlockSize);
      if (std::memcmp(page.data(), old_page.data(), kBlockSize) == 0) {
        return;
      }
    }
    if (is_all_zero(page)) {
      clear(below);
    } else {
      add_data(below.first);
    }
  }

  void clear(const LayerStack::Run& below) {
    if (!below.zero) {
      flush();
      writer_.add_zeros(below.first, below.count);
    }
  }

  void flush() {
    writer_.add_data(pending_.first,
                     memory_.subspan(pending_.first * kBlockSize, pending_.count * kBlockSize));
    pending_ = {};
  }

 private:
  void add_data(uint64_t page) {
    const uint64_t allowed_gap = layers_.empty() ? kBridgedGap : 0;
    if (pending_.count == 0 || page - pending_.end() > allowed_gap) {
      flush();
      pending_.first = page;
    }
    pending_.count = page + 1 - pending_.first;
  }

  Bytes memory_;
  std::span<const Mapping> layers_;
  LayerWriter& writer_;
  Extent pending_;
};

}  // namespace

MemoryChanges::MemoryChanges(Bytes memory, const LayerStack& stack, Candidates candidates)
    : memory_(memory), stack_(stack), candidates_(std::move(candidates)) {
  for (const Fd& layer : stack.layers()) {
    layers_.push_back(Mapping::of_file(layer.get()));
  }
}

void MemoryChanges::write(const LayerWriter::Sink& page_sink,
                          const LayerWriter::Sink& index_sink) const {
  const LayerWriter::Sink* sink = &page_sink;
  LayerWriter writer([&](Bytes bytes) { (*sink)(bytes); });
  ChangeFinder finder(memory_, layers_, writer);
  for (const Extent& pages : candidates_) {
    for (uint64_t page = pages.first; page < pages.end();) {
      const LayerStack::Run below = stack_.run_at(page, pages.end() - page);
      if (pages.zero) {
        finder.clear(below);
        page = below.end();
      }
      for (; page < below.end(); ++page) {
        finder.examine_page(below.part(page, page + 1));
      }
    }
  }
  finder.flush();
  sink = &index_sink;
  writer.finish();
}

}  // namespace hutch
