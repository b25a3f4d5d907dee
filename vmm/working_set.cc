#include "vmm/working_set.h"

#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include <algorithm>
#include <functional>

#include "base/codec.h"
#include "base/fail.h"
#include "base/file.h"
#include "base/io.h"
#include "base/size.h"

namespace hutch::vmm {
namespace {

constexpr uint64_t kWorkingSetMagic = 0x5445534843545548;  // "HUTCHSET"
constexpr uint32_t kWorkingSetVersion = 1;

// Keeps the file within kMaxWorkingSetFileSize. The guest faults in any pages that are left out.
constexpr size_t kMaxRuns = 50000;

// The most that one recording adds. A written page is private memory at every later start.
constexpr uint64_t kMaxReadBytes = 64 * kMiB;
constexpr uint64_t kMaxWrittenBytes = 8 * kMiB;

// UFFD_FEATURE_WP_ASYNC, which Debian 12's headers are too old to declare.
constexpr uint64_t kAsyncWriteProtection = 1 << 15;

std::vector<GuestMemory::Rom> ram_and_rom(const GuestMemory& memory) {
  std::vector<GuestMemory::Rom> all;
  for (const GuestMemory::Region& region : memory.regions()) {
    all.push_back({region.start, region.bytes});
  }
  if (!memory.rom().bytes.empty()) {
    all.push_back(memory.rom());
  }
  return all;
}

// Which pages of `region` are in the runs that are `written`, or in those that are not.
std::vector<bool> listed_pages(const WorkingSet& runs, bool written,
                               const GuestMemory::Rom& region) {
  std::vector<bool> listed(region.bytes.size() / kPageSize);
  for (const TouchedRun& run : runs) {
    if (run.written == written && run.start >= region.start) {
      const uint64_t first =
          (static_cast<uint64_t>(run.start) - static_cast<uint64_t>(region.start)) / kPageSize;
      const uint64_t end = std::min<uint64_t>(first + (run.size / kPageSize), listed.size());
      for (uint64_t page = first; page < end; ++page) {
        listed[page] = true;
      }
    }
  }
  return listed;
}

void add_page(WorkingSet& runs, GuestAddress page, bool written) {
  if (!runs.empty() && runs.back().written == written &&
      runs.back().start + runs.back().size == page) {
    runs.back().size += kPageSize;
  } else if (runs.size() < kMaxRuns) {
    runs.push_back({.start = page, .size = kPageSize, .written = written});
  }
}

}  // namespace

std::string encode_working_set(const WorkingSet& working_set) {
  return encode(kWorkingSetMagic, kWorkingSetVersion, working_set);
}

WorkingSet read_working_set(int file) {
  std::string contents(std::min(file_size(file), kMaxWorkingSetFileSize), '\0');
  read_at(file, 0, to_mutable_bytes(contents));

  Decoder decoder(to_bytes(contents));
  if (decoder.get<uint64_t>() != kWorkingSetMagic ||
      decoder.get<uint32_t>() != kWorkingSetVersion) {
    fail(ErrorCode::kMalformedData, "the file is not a working set of format {}",
         kWorkingSetVersion);
  }
  auto working_set = decoder.get<WorkingSet>();
  decoder.expect_end();
  return working_set;
}

WorkingSet extend_working_set(WorkingSet known, const Pagemap& pagemap, const GuestMemory& memory) {
  for (const bool written : {true, false}) {
    const auto kind = written ? Pagemap::Kind::kAllocated : Pagemap::Kind::kPresent;
    uint64_t room = written ? kMaxWrittenBytes : kMaxReadBytes;
    for (const GuestMemory::Rom& region : ram_and_rom(memory)) {
      const std::vector<bool> listed = listed_pages(known, written, region);
      pagemap.visit(kind, region.bytes, [&](Bytes pages) {
        const uint64_t start = pages.data() - region.bytes.data();
        for (uint64_t offset = start; offset < start + pages.size() && room > 0;
             offset += kPageSize) {
          if (!listed[offset / kPageSize]) {
            add_page(known, region.start + offset, written);
            room -= kPageSize;
          }
        }
      });
    }
  }
  return known;
}

void drop_last_writes(WorkingSet& working_set) {
  const auto is_written = std::mem_fn(&TouchedRun::written);
  const auto last = std::find_if(working_set.rbegin(), working_set.rend(), is_written);
  const auto before_first = std::find_if_not(last, working_set.rend(), is_written);
  working_set.erase(before_first.base(), last.base());
}

// Registering a range for write protection is enough, and no page is ever protected
// (uffd_disable_fault_around()). Only the asynchronous kind takes a private mapping of a file.
Fd stop_fault_around(const GuestMemory& memory) {
  Fd faults(static_cast<int>(::syscall(SYS_userfaultfd, O_CLOEXEC | UFFD_USER_MODE_ONLY)));
  uffdio_api api{.api = UFFD_API, .features = kAsyncWriteProtection};
  if (!faults || ::ioctl(faults.get(), UFFDIO_API, &api) < 0) {
    return {};
  }
  for (const GuestMemory::Rom& region : ram_and_rom(memory)) {
    uffdio_register range{
        .range = {reinterpret_cast<uintptr_t>(region.bytes.data()), region.bytes.size()},
        .mode = UFFDIO_REGISTER_MODE_WP};
    ::ioctl(faults.get(), UFFDIO_REGISTER, &range);
  }
  return faults;
}

}  // namespace hutch::vmm
