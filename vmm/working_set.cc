#include "vmm/working_set.h"

#include "base/codec.h"
#include "base/fail.h"
#include "base/file.h"
#include "base/io.h"

namespace hutch::vmm {
namespace {

constexpr uint64_t kWorkingSetMagic = 0x5445534843545548;  // "HUTCHSET"
constexpr uint32_t kWorkingSetVersion = 1;

// Keeps the file within kMaxWorkingSetFileSize. The guest faults in any pages that are left out.
constexpr size_t kMaxRuns = 50000;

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

const WorkingSet& WorkingSetRecorder::record(const Pagemap& pagemap, const GuestMemory& memory) {
  for (const GuestMemory::Region& region : memory.regions()) {
    for (const Pagemap::Kind kind : {Pagemap::Kind::kAllocated, Pagemap::Kind::kPresent}) {
      pagemap.visit(kind, region.bytes, [&](Bytes pages) {
        const GuestAddress start = region.start + (pages.data() - region.bytes.data());
        for (uint64_t offset = 0; offset < pages.size(); offset += kPageSize) {
          add(start + offset, kind == Pagemap::Kind::kAllocated);
        }
      });
    }
  }
  return runs_;
}

void WorkingSetRecorder::add(GuestAddress page, bool written) {
  const bool is_new = (written ? written_ : seen_).insert(page).second;
  if (!is_new || runs_.size() == kMaxRuns) {
    return;
  }
  const bool extends_last = !runs_.empty() && runs_.back().written == written &&
                            runs_.back().start + runs_.back().size == page;
  if (!extends_last) {
    runs_.push_back({.start = page, .written = written});
  }
  runs_.back().size += kPageSize;
}

}  // namespace hutch::vmm
