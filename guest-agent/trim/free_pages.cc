#include "guest-agent/trim/free_pages.h"

#include <unistd.h>

#include "base/file.h"
#include "guest-agent/machine/counters.h"

namespace hutch::agent {
namespace {

constexpr const char* kFlushParameter = "/sys/module/page_reporting/parameters/flush";
// -1 until a balloon has registered.
constexpr const char* kOrderParameter =
    "/sys/module/page_reporting/parameters/page_reporting_order";

}  // namespace

FreePages::FreePages()
    : can_report_(file_exists(kFlushParameter) && read_file(kOrderParameter) != "-1\n") {}

void FreePages::report(uint64_t least) {
  const uint64_t freed = find_counter(read_file("/proc/vmstat"), "pgfree") * ::getpagesize();
  if (freed - freed_at_last_report_ >= least) {
    freed_at_last_report_ = freed;
    write_file(kFlushParameter, "1");
  }
}

}  // namespace hutch::agent
