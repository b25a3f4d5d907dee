#include "bench/host_costs.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "base/mapping.h"
#include "base/size.h"
#include "tests/unit/catch.h"

namespace hutch::bench {
namespace {

TEST_CASE("small pieces of guest RAM with no huge pages are not the monitor's own memory") {
  const Mapping ram = Mapping::anonymous(128 * kMiB);
  const uint64_t before = own_memory_of(::getpid());
  for (uint64_t offset = 0; offset < ram.bytes().size(); offset += 2 * kMiB) {
    const MutableBytes piece = ram.bytes().subspan(offset, kMiB);
    REQUIRE(::madvise(piece.data(), piece.size(), MADV_NOHUGEPAGE) == 0);
    std::ranges::fill(piece, std::byte{1});
  }
  // The pieces hold 64 MiB. A sanitizer's own memory grows by some too.
  CHECK(own_memory_of(::getpid()) < before + (32 * kMiB));
}

}  // namespace
}  // namespace hutch::bench
