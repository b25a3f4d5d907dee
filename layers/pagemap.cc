#include "layers/pagemap.h"

#include <sys/ioctl.h>

#include <algorithm>
#include <vector>

#include "base/fail.h"
#include "base/file.h"
#include "base/guest_memory.h"
#include "base/io.h"

namespace hutch {
namespace {

// Documentation/admin-guide/mm/pagemap.rst.
struct PageRegion {
  uint64_t start;
  uint64_t end;
  uint64_t categories;
};

struct ScanArguments {
  uint64_t size = sizeof(ScanArguments);
  uint64_t flags = 0;
  uint64_t start = 0;
  uint64_t end = 0;
  uint64_t walk_end = 0;
  PageRegion* regions = nullptr;
  uint64_t region_capacity = 0;
  uint64_t max_pages = 0;
  uint64_t inverted = 0;
  uint64_t all_of = 0;
  uint64_t any_of = 0;
  uint64_t returned = 0;
};

static_assert(Pagemap::kScanRequest == _IOWR('f', 16, ScanArguments));

constexpr uint64_t kIsFile = 1 << 2;
constexpr uint64_t kIsPresent = 1 << 3;
constexpr uint64_t kIsSwapped = 1 << 4;
constexpr uint64_t kIsZeroPage = 1 << 5;

constexpr uint64_t kEntryIsFile = uint64_t{1} << 61;
constexpr uint64_t kEntryIsSwapped = uint64_t{1} << 62;
constexpr uint64_t kEntryIsPresent = uint64_t{1} << 63;

bool supports_scan(int pagemap) {
  ScanArguments empty;
  return ::ioctl(pagemap, Pagemap::kScanRequest, &empty) == 0;
}

}  // namespace

Pagemap::Pagemap(Method method)
    : file_(open_file("/proc/self/pagemap", O_RDONLY)),
      can_scan_(method == Method::kBest && supports_scan(file_.get())) {}

void Pagemap::visit(Kind kind, Bytes range, const Visitor& visitor) const {
  if (can_scan_) {
    scan(kind, range, visitor);
  } else {
    read_entries(kind, range, visitor);
  }
}

void Pagemap::scan(Kind kind, Bytes range, const Visitor& visitor) const {
  const uint64_t excluded =
      (kind == Kind::kPresent ? 0 : kIsFile) | (kind == Kind::kAllocated ? kIsZeroPage : 0);
  const auto base = reinterpret_cast<uintptr_t>(range.data());
  std::vector<PageRegion> regions(512);
  ScanArguments arguments{
      .start = base,
      .end = base + range.size(),
      .regions = regions.data(),
      .region_capacity = regions.size(),
      .inverted = excluded,
      .all_of = excluded,
      .any_of = kIsPresent | kIsSwapped,
  };
  while (arguments.start < arguments.end) {
    const auto scan = [&] { return ::ioctl(file_.get(), kScanRequest, &arguments); };
    const int count = check(retry_interrupted(scan), "scan for changed pages");
    arguments.start = arguments.walk_end;
    for (const PageRegion& region : std::span(regions).first(count)) {
      visitor(range.subspan(region.start - base, region.end - region.start));
    }
  }
}

void Pagemap::read_entries(Kind kind, Bytes range, const Visitor& visitor) const {
  const uint64_t excluded = kind == Kind::kPresent ? 0 : kEntryIsFile;
  const auto is_wanted = [excluded](uint64_t entry) {
    return (entry & (kEntryIsPresent | kEntryIsSwapped)) != 0 && (entry & excluded) == 0;
  };
  std::vector<uint64_t> buffer(8192);
  while (!range.empty()) {
    const auto entries = std::span(buffer).first(std::min(buffer.size(), range.size() / kPageSize));
    const uint64_t first_page = reinterpret_cast<uintptr_t>(range.data()) / kPageSize;
    read_at(file_.get(), first_page * sizeof(uint64_t), std::as_writable_bytes(entries));

    auto start = std::ranges::find_if(entries, is_wanted);
    while (start != entries.end()) {
      const auto end = std::find_if_not(start, entries.end(), is_wanted);
      visitor(range.subspan((start - entries.begin()) * kPageSize, (end - start) * kPageSize));
      start = std::find_if(end, entries.end(), is_wanted);
    }
    range = range.subspan(entries.size() * kPageSize);
  }
}

}  // namespace hutch
