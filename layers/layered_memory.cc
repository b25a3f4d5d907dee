#include "layers/layered_memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <iterator>
#include <utility>

#include "base/fail.h"
#include "base/io.h"
#include "base/size.h"

namespace hutch {
namespace {

// A bottom layer keeps gaps of zeros up to this many pages as data, so that it maps in few pieces.
constexpr uint64_t kBridgedGap = 32;

// Short runs of changed pages are mostly the guest kernel's own, which it will soon write again.
// Mapping such a run costs more than copying it, so up to 4 MiB of them are copied.
constexpr uint64_t kShortRun = 4;
constexpr uint64_t kMaxPagesInShortRuns = 1024;

constexpr size_t kHugePageSize = 2 * kMiB;

// For memory that no layer has. The guest fills one free 2 MiB block before it takes the next, and
// reports whole blocks when they are free again. So huge pages waste little, and one fault does the
// work of 512. The advice fails, harmlessly, on a host without huge pages.
void prefer_huge_pages(MutableBytes pages) {
  ::madvise(pages.data(), pages.size(), MADV_HUGEPAGE);
}

// Compares pages of memory with a stack, and adds those that differ to a new layer.
class ChangeFinder {
 public:
  ChangeFinder(Bytes memory, const LayerStack& stack, LayerWriter& writer)
      : memory_(memory), stack_(stack), writer_(writer) {
    for (const Fd& layer : stack.layers()) {
      layers_.push_back(Mapping::of_file(layer.get()));
    }
  }

  void examine(uint64_t first, uint64_t end) {
    while (first < end) {
      const LayerStack::Run below = stack_.run_at(first, end - first);
      for (; first < below.end(); ++first) {
        examine_page(below.part(first, first + 1));
      }
    }
  }

  void flush() {
    writer_.add_data(pending_.first,
                     memory_.subspan(pending_.first * kBlockSize, pending_.count * kBlockSize));
    pending_ = {};
  }

 private:
  void examine_page(const LayerStack::Run& below) {
    const Bytes page = memory_.subspan(below.first * kBlockSize, kBlockSize);
    if (!below.zero) {
      const Bytes old_page = layers_[below.layer].bytes().subspan(below.file_offset, kBlockSize);
      if (std::memcmp(page.data(), old_page.data(), kBlockSize) == 0) {
        return;
      }
    }
    if (!is_all_zero(page)) {
      add_data(below.first);
    } else if (!below.zero) {
      flush();
      writer_.add_zeros(below.first, 1);
    }
  }

  void add_data(uint64_t page) {
    const uint64_t allowed_gap = layers_.empty() ? kBridgedGap : 0;
    if (pending_.count == 0 || page - pending_.end() > allowed_gap) {
      flush();
      pending_.first = page;
    }
    pending_.count = page + 1 - pending_.first;
  }

  Bytes memory_;
  const LayerStack& stack_;
  LayerWriter& writer_;
  std::vector<Mapping> layers_;
  Extent pending_;
};

}  // namespace

LayeredMemory::LayeredMemory(uint64_t size, LayerStack stack, size_t max_mapped_runs)
    : mapping_(Mapping::aligned(size, kHugePageSize)),
      stack_(std::move(stack)),
      mappable_runs_(max_mapped_runs) {
  prefer_huge_pages(bytes());
  if (stack_.layers().empty()) {
    return;
  }
  // Map the whole bottom layer, including what higher layers hide. Mapping only its visible pieces
  // would take an mmap() for each.
  std::vector<Run> bottom = stack_.runs_of_layer(0);
  std::erase_if(bottom, [](const Run& run) { return run.zero; });
  copy(map_longest(std::move(bottom)));

  std::vector<Run> upper = stack_.runs();
  std::erase_if(upper, [](const Run& run) { return run.layer == 0; });
  copy(take_short_runs(upper));
  copy(map_longest(std::move(upper)));
}

MutableBytes LayeredMemory::pages_of(const Extent& extent) const {
  if (extent.end() > bytes().size() / kBlockSize) {
    fail(ErrorCode::kMalformedData, "a layer has page {}, past the end of memory", extent.end());
  }
  return bytes().subspan(extent.first * kBlockSize, extent.count * kBlockSize);
}

std::vector<LayerStack::Run> LayeredMemory::take_short_runs(std::vector<Run>& runs) const {
  uint64_t pages_left = std::min(kMaxPagesInShortRuns, bytes().size() / kBlockSize / 16);
  std::vector<Run> taken;
  for (const Run& run : std::exchange(runs, {})) {
    if (run.count <= std::min(kShortRun, pages_left)) {
      pages_left -= run.count;
      taken.push_back(run);
    } else {
      runs.push_back(run);
    }
  }
  return taken;
}

void LayeredMemory::copy(const std::vector<Run>& runs) {
  for (const Run& run : runs) {
    if (run.zero) {
      std::ranges::fill(pages_of(run), std::byte{0});
    } else {
      read_at(stack_.layers()[run.layer].get(), run.file_offset, pages_of(run));
    }
  }
}

std::vector<LayerStack::Run> LayeredMemory::map_longest(std::vector<Run> runs) {
  if (runs.size() > mappable_runs_) {
    std::ranges::sort(runs, std::greater(), &Run::count);
  }
  const size_t count = std::min(runs.size(), mappable_runs_);
  for (const Run& run : std::span(runs).first(count)) {
    map(run);
  }
  mappable_runs_ -= count;
  return {runs.begin() + static_cast<ptrdiff_t>(count), runs.end()};
}

void LayeredMemory::map(const Run& run) {
  const MutableBytes pages = pages_of(run);
  const int flags = MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE | (run.zero ? MAP_ANONYMOUS : 0);
  const int file = run.zero ? -1 : stack_.layers()[run.layer].get();
  const auto offset = static_cast<off_t>(run.zero ? 0 : run.file_offset);
  void* const start =
      ::mmap(pages.data(), pages.size(), PROT_READ | PROT_WRITE, flags, file, offset);
  check(start == MAP_FAILED ? -1 : 0, "map the guest's memory");
  if (run.zero) {
    prefer_huge_pages(pages);
  }
}

void LayeredMemory::discard(MutableBytes pages) {
  uint64_t first = (pages.data() - bytes().data()) / kBlockSize;
  uint64_t end = first + pages.size() / kBlockSize;
  // MADV_DONTNEED would bring back a layer's bytes, and not zeros.
  map({{.first = first, .count = end - first, .zero = true}});

  auto next = discarded_.upper_bound(end);
  while (next != discarded_.begin() && std::prev(next)->second >= first) {
    const auto touching = discarded_.extract(std::prev(next));
    first = std::min(first, touching.key());
    end = std::max(end, touching.mapped());
  }
  discarded_.emplace(first, end);
}

void LayeredMemory::save_changes(const Pagemap& pagemap, LayerWriter& writer) const {
  ChangeFinder finder(bytes(), stack_, writer);
  uint64_t position = 0;
  const auto pass_over_shared_pages = [&](uint64_t end) {
    if (!stack_.layers().empty() && position < end) {
      finder.flush();
      save_discarded(position, end, writer);
    }
  };
  // The zero page must count as a change. Linux puts it in place of a page that the guest has
  // zeroed when it splits a huge page (try_to_map_unused_to_zeropage()), and so can KSM.
  pagemap.visit(Pagemap::Kind::kPrivate, bytes(), [&](Bytes pages) {
    const uint64_t first = (pages.data() - bytes().data()) / kBlockSize;
    pass_over_shared_pages(first);
    position = first + pages.size() / kBlockSize;
    finder.examine(first, position);
  });
  pass_over_shared_pages(bytes().size() / kBlockSize);
  finder.flush();
}

void LayeredMemory::save_discarded(uint64_t first, uint64_t end, LayerWriter& writer) const {
  auto run = discarded_.upper_bound(first);
  if (run != discarded_.begin()) {
    --run;
  }
  for (; run != discarded_.end() && run->first < end; ++run) {
    const uint64_t stop = std::min(run->second, end);
    for (uint64_t page = std::max(run->first, first); page < stop;) {
      const Run below = stack_.run_at(page, stop - page);
      if (!below.zero) {
        writer.add_zeros(below.first, below.count);
      }
      page = below.end();
    }
  }
}

void LayeredMemory::rebase(LayerStack stack) {
  stack_ = std::move(stack);
  discarded_.clear();
  if (!stack_.layers().empty()) {
    // The runs that are left over stay private, and the next snapshot finds them unchanged.
    std::vector<Run> top = stack_.runs_of_layer(stack_.layers().size() - 1);
    take_short_runs(top);
    map_longest(std::move(top));
  }
}

}  // namespace hutch
