#include "layers/layered_memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/fail.h"
#include "base/io.h"
#include "base/size.h"

namespace hutch {
namespace {

// Short runs of changed pages are mostly the guest kernel's own, which it will soon write again.
// Mapping such a run costs more than copying it, so up to 4 MiB of them are copied.
constexpr uint64_t kShortRun = 4;
constexpr uint64_t kMaxPagesInShortRuns = 1024;

// A discarded run of this many pages is saved as zeros, so that a merge drops its old contents. A
// shorter one is left as the layers have it, since each run of zeros costs a restore a mapping.
constexpr uint64_t kShortestClearedRun = 32;

constexpr uint64_t kPagesInHugePage = LayeredMemory::kHugePageSize / kBlockSize;

// For memory that no layer has. The guest fills one free 2 MiB block before it takes the next, and
// reports whole blocks when they are free again. So huge pages waste little, and one fault does the
// work of 512. The advice fails, harmlessly, on a host without huge pages.
void prefer_huge_pages(MutableBytes pages) {
  ::madvise(pages.data(), pages.size(), MADV_HUGEPAGE);
}

// Whether any of the sorted `runs` overlaps `extent`.
bool overlaps(const std::vector<LayerStack::Run>& runs, const Extent& extent) {
  const auto next = std::ranges::upper_bound(runs, extent.first, {}, &Extent::end);
  return next != runs.end() && next->first < extent.end();
}

}  // namespace

LayeredMemory::LayeredMemory(uint64_t size, LayerStack stack, size_t max_mapped_runs)
    : mapping_(Mapping::aligned(size, kHugePageSize)),
      stack_(std::move(stack)),
      is_split_(round_up(size, kHugePageSize) / kHugePageSize) {
  prefer_huge_pages(bytes());
  if (stack_.layers().empty()) {
    return;
  }
  // Map the whole bottom layer, including what higher layers hide. Mapping only its visible pieces
  // would take an mmap() for each.
  std::vector<Run> bottom = stack_.runs_of_layer(0);
  std::erase_if(bottom, [](const Run& run) { return run.zero; });
  std::vector<Run> upper = stack_.runs();
  std::erase_if(upper, [&](const Run& run) {
    return run.layer == 0 || (run.zero && !overlaps(bottom, run));
  });
  const std::vector<Run> short_runs = take_short_runs(upper);
  for (const Run& run : short_runs) {
    // Copying a few pages into untouched memory would otherwise fill a huge page.
    if (!overlaps(bottom, run)) {
      forbid_huge_page(run.first / kPagesInHugePage);
    }
  }
  copy(map_longest(std::move(bottom), max_mapped_runs));
  copy(short_runs);
  copy(map_longest(std::move(upper), max_mapped_runs));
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

std::vector<LayerStack::Run> LayeredMemory::map_longest(std::vector<Run> runs, size_t& budget) {
  if (runs.size() > budget) {
    std::ranges::sort(runs, std::greater(), &Run::count);
  }
  const size_t count = std::min(runs.size(), budget);
  for (const Run& run : std::span(runs).first(count)) {
    map(run);
  }
  budget -= count;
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

void LayeredMemory::use_small_pages(MutableBytes pages) {
  const uint64_t first = (pages.data() - bytes().data()) / kBlockSize;
  const uint64_t end = first + pages.size() / kBlockSize;
  for (uint64_t page = first; page < end;) {
    const Run run = stack_.run_at(page, std::min(end, round_up(page + 1, kPagesInHugePage)) - page);
    if (run.zero) {
      forbid_huge_page(page / kPagesInHugePage);
    }
    page = run.end();
  }
}

bool LayeredMemory::forbid_huge_page(uint64_t number) {
  if (is_split_[number]) {
    return false;
  }
  is_split_[number] = true;
  const MutableBytes rest = bytes().subspan(number * kHugePageSize);
  ::madvise(rest.data(), std::min(rest.size(), kHugePageSize), MADV_NOHUGEPAGE);
  return true;
}

void LayeredMemory::discard(MutableBytes pages) {
  const uint64_t first = (pages.data() - bytes().data()) / kBlockSize;
  const uint64_t end = first + pages.size() / kBlockSize;
  const uint64_t huge_first = std::min(round_up(first, kPagesInHugePage), end);
  const uint64_t huge_end = std::max(end - end % kPagesInHugePage, huge_first);

  discard_within_huge_page({.first = first, .count = huge_first - first});
  if (huge_first < huge_end) {
    // New memory in place of a layer's, so that the next touch can get a huge page.
    map({{.first = huge_first, .count = huge_end - huge_first, .zero = true}});
    std::fill_n(is_split_.begin() + static_cast<ptrdiff_t>(huge_first / kPagesInHugePage),
                (huge_end - huge_first) / kPagesInHugePage, false);
  }
  discard_within_huge_page({.first = huge_end, .count = end - huge_end});

  if (end - first >= kShortestClearedRun) {
    note_discarded(first, end);
  }
}

// A mapping for each small run would soon pass vm.max_map_count, so the pages go back to what is
// mapped there: zeros, or a layer's bytes.
void LayeredMemory::discard_within_huge_page(const Extent& pages) {
  if (pages.count == 0) {
    return;
  }
  const MutableBytes range = pages_of(pages);
  if (forbid_huge_page(pages.first / kPagesInHugePage)) {
    // Linux frees no part of a huge page until that is split, which MADV_COLD does at once
    // (madvise_cold_or_pageout_pte_range()). Nor will khugepaged now fill it again.
    ::madvise(range.data(), range.size(), MADV_COLD);
  }
  check(::madvise(range.data(), range.size(), MADV_DONTNEED), "free the guest's memory");
}

void LayeredMemory::note_discarded(uint64_t first, uint64_t end) {
  auto next = discarded_.upper_bound(end);
  while (next != discarded_.begin() && std::prev(next)->second >= first) {
    const auto touching = discarded_.extract(std::prev(next));
    first = std::min(first, touching.key());
    end = std::max(end, touching.mapped());
  }
  discarded_.emplace(first, end);
}

MemoryChanges LayeredMemory::changes(const Pagemap& pagemap) const {
  MemoryChanges::Candidates candidates;
  uint64_t position = 0;
  // The zero page must count as a change. Linux puts it in place of a page that the guest has
  // zeroed when it splits a huge page (try_to_map_unused_to_zeropage()), and so can KSM.
  pagemap.visit(Pagemap::Kind::kPrivate, bytes(), [&](Bytes pages) {
    const uint64_t first = (pages.data() - bytes().data()) / kBlockSize;
    list_discarded(position, first, candidates);
    candidates.push_back({.first = first, .count = pages.size() / kBlockSize});
    position = candidates.back().end();
  });
  list_discarded(position, bytes().size() / kBlockSize, candidates);
  return {bytes(), stack_, std::move(candidates)};
}

// The pages from `first` up to `end` are not private, so none has been written since a discard.
void LayeredMemory::list_discarded(uint64_t first, uint64_t end,
                                   MemoryChanges::Candidates& candidates) const {
  auto run = discarded_.upper_bound(first);
  if (run != discarded_.begin()) {
    --run;
  }
  for (; run != discarded_.end() && run->first < end; ++run) {
    const uint64_t from = std::max(run->first, first);
    const uint64_t to = std::min(run->second, end);
    if (from < to) {
      candidates.push_back({.first = from, .count = to - from, .zero = true});
    }
  }
}

}  // namespace hutch
