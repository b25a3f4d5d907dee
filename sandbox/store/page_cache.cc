#include "sandbox/store/page_cache.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>

#include "base/fail.h"
#include "base/file.h"
#include "base/io.h"
#include "base/mapping.h"
#include "base/size.h"
#include "layers/layer.h"

namespace hutch {
namespace {

constexpr uint64_t kRuns = 16;
constexpr uint64_t kPagesInRun = 128;

bool is_resident(Bytes run) {
  std::array<unsigned char, kPagesInRun> pages{};
  check(::mincore(const_cast<std::byte*>(run.data()), run.size(), pages.data()),
        "look into the page cache");
  return std::all_of(pages.begin(), pages.begin() + round_up(run.size(), kBlockSize) / kBlockSize,
                     [](unsigned char page) { return (page & 1) != 0; });
}

}  // namespace

bool is_in_page_cache(int file) {
  constexpr uint64_t kRunSize = kPagesInRun * kBlockSize;
  const uint64_t size = file_size(file);
  if (size == 0) {
    return true;
  }
  const Mapping mapping = Mapping::of_file(file);
  const uint64_t stride = round_up(size, kRuns * kRunSize) / kRuns;
  const uint64_t phase = Clock::now().time_since_epoch().count() % (stride / kRunSize) * kRunSize;
  for (uint64_t offset = phase; offset < size; offset += stride) {
    if (!is_resident(mapping.bytes().subspan(offset, std::min(kRunSize, size - offset)))) {
      return false;
    }
  }
  return true;
}

void drop_from_page_cache(int file) {
  ::posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
}

void read_past_page_cache(int file, const std::function<void(Bytes)>& consume) {
  // If the file system refuses O_DIRECT, as tmpfs may, the cached copy is read instead.
  ::fcntl(file, F_SETFL, O_DIRECT);
  const Mapping buffer = Mapping::anonymous(kMiB);
  const uint64_t size = file_size(file);
  // Direct reads must be aligned, so stop at the file's size and do not read again after a short
  // read.
  for (uint64_t offset = 0; offset < size; offset += kMiB) {
    const auto read = [&] {
      return ::pread(file, buffer.bytes().data(), kMiB, static_cast<off_t>(offset));
    };
    consume(buffer.bytes().first(check(retry_interrupted(read), "read")));
  }
}

}  // namespace hutch
