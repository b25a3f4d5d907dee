#include "layers/scratch_disk.h"

#include <algorithm>
#include <array>

#include "base/fail.h"
#include "base/file.h"
#include "base/io.h"

namespace hutch {
namespace {

using State = ScratchRecord::State;

constexpr uint64_t kStatesPerByte = 4;
constexpr uint64_t kBlocksPerPage = kBlockSize * kStatesPerByte;
constexpr uint64_t kMaxPages = kMaxDiskSize / kBlockSize / kBlocksPerPage;
constexpr uint64_t kRecordSize = (1 + kMaxPages) * kBlockSize;

constexpr std::array<char, 8> kScratchMagic = {'H', 'U', 'T', 'C', 'H', 'S', 'C', 'R'};
constexpr uint64_t kFormatVersion = 1;

// A power cut may leave each sector of a record old or new. Every such mix is a valid record: a
// state does not depend on another, and a listed page that was never written reads as unchanged.
struct Header {
  std::array<char, 8> magic{};
  uint64_t version = 0;
  std::array<uint8_t, kMaxPages / 8> pages_in_use{};

  bool has(uint64_t page) const { return (pages_in_use[page / 8] >> (page % 8) & 1) != 0; }
  void add(uint64_t page) { pages_in_use[page / 8] |= 1 << (page % 8); }
};
static_assert(sizeof(Header) <= kBlockSize);

uint64_t offset_of_header(ScratchPoint point) {
  return point == ScratchPoint::kLastFlush ? 0 : kRecordSize;
}

uint64_t offset_of_page(ScratchPoint point, uint64_t page) {
  return offset_of_header(point) + ((1 + page) * kBlockSize);
}

State get_state(std::string_view page, uint64_t block) {
  const auto byte = static_cast<uint8_t>(page[block % kBlocksPerPage / kStatesPerByte]);
  return static_cast<State>(byte >> (block % kStatesPerByte * 2) & 3);
}

void set_state(std::string& page, uint64_t block, State state) {
  char& byte = page[block % kBlocksPerPage / kStatesPerByte];
  const unsigned shift = block % kStatesPerByte * 2;
  byte = static_cast<char>((byte & ~(3 << shift)) | static_cast<int>(state) << shift);
}

uint64_t end_of_page(uint64_t block) {
  return (block / kBlocksPerPage + 1) * kBlocksPerPage;
}

// The run that starts at block `first`, and ends at block `limit` or before, within one page.
ScratchRecord::Run run_in_page(std::string_view page, uint64_t first, uint64_t limit) {
  const State state = get_state(page, first);
  uint64_t end = first + 1;
  while (end < limit && get_state(page, end) == state) {
    ++end;
  }
  return {state, end - first};
}

[[noreturn]] void fail_damaged(std::string_view problem) {
  fail(ErrorCode::kMalformedData, "the disk's scratch file is damaged: {}", problem);
}

class ScratchReader {
 public:
  ScratchReader(int file, uint64_t disk_size, LayerWriter& writer)
      : file_(file),
        size_(file_size(file)),
        block_count_(disk_size / kBlockSize),
        writer_(writer) {}

  Header read_header(ScratchPoint point) const {
    Header header;
    read_record(offset_of_header(point), mutable_bytes_of(header));
    if (header.magic == Header().magic && header.version == 0) {
      return {};  // Never written, or torn by a power cut before its flush was acknowledged.
    }
    if (header.magic != kScratchMagic) {
      fail_damaged("it is not a scratch file");
    }
    if (header.version != kFormatVersion) {
      fail(ErrorCode::kMalformedData,
           "the disk's scratch file has format {}, and this Hutch reads format {}", header.version,
           kFormatVersion);
    }
    return header;
  }

  void append_page(ScratchPoint point, uint64_t page) {
    std::string states(kBlockSize, '\0');
    read_record(offset_of_page(point, page), to_mutable_bytes(states));
    const uint64_t limit = (page + 1) * kBlocksPerPage;
    for (uint64_t first = page * kBlocksPerPage; first < limit;) {
      const auto [state, count] = run_in_page(states, first, limit);
      if (state != State::kUnchanged) {
        append_run(first, count, state);
      }
      first += count;
    }
  }

 private:
  // A record's end may lie past the end of the file, when no data has been written behind it.
  void read_record(uint64_t offset, MutableBytes zeroed) const {
    if (offset < size_) {
      read_at(file_, offset, zeroed.first(std::min<uint64_t>(zeroed.size(), size_ - offset)));
    }
  }

  void append_run(uint64_t first, uint64_t count, State state) {
    if (first + count > block_count_) {
      fail_damaged("it has blocks beyond the end of the disk");
    }
    if (state == State::kZero) {
      writer_.add_zeros(first, count);
    } else if (state == State::kData) {
      append_data(first, first + count);
    } else {
      fail_damaged("a block has an unknown state");
    }
  }

  void append_data(uint64_t first, uint64_t end) {
    constexpr uint64_t kChunkBlocks = 256;
    if (ScratchRecord::offset_of_block(end) > size_) {
      fail_damaged("it is cut short");
    }
    for (; first < end; first += kChunkBlocks) {
      buffer_.resize(std::min(kChunkBlocks, end - first) * kBlockSize);
      read_at(file_, ScratchRecord::offset_of_block(first), buffer_);
      writer_.add_data(first, buffer_);
    }
  }

  int file_;
  uint64_t size_;
  uint64_t block_count_;
  LayerWriter& writer_;
  std::vector<std::byte> buffer_;
};

}  // namespace

void append_scratch(int scratch, uint64_t disk_size, ScratchPoint point, LayerWriter& writer) {
  ScratchReader reader(scratch, disk_size, writer);
  const Header flushed = reader.read_header(ScratchPoint::kLastFlush);
  const Header latest = reader.read_header(point);
  for (uint64_t page = 0; page < kMaxPages; ++page) {
    if (latest.has(page)) {
      reader.append_page(point, page);
    } else if (flushed.has(page)) {
      reader.append_page(ScratchPoint::kLastFlush, page);
    }
  }
}

bool has_flushed_changes(int scratch) {
  Header header;
  if (file_size(scratch) >= sizeof header) {
    read_at(scratch, offset_of_header(ScratchPoint::kLastFlush), mutable_bytes_of(header));
  }
  return !is_all_zero(bytes_of(header));
}

uint64_t ScratchRecord::offset_of_block(uint64_t block) {
  return (2 * kRecordSize) + (block * kBlockSize);
}

ScratchRecord::Run ScratchRecord::run_at(uint64_t first, uint64_t max_count) const {
  const uint64_t limit = std::min(first + max_count, end_of_page(first));
  const auto page = pages_.find(first / kBlocksPerPage);
  if (page == pages_.end()) {
    return {State::kUnchanged, limit - first};
  }
  return run_in_page(page->second.states, first, limit);
}

void ScratchRecord::set(uint64_t first, uint64_t count, State state) {
  const uint64_t end = first + count;
  while (first < end) {
    const Run run = run_at(first, end - first);
    if (run.state != state) {
      Page& page = pages_[first / kBlocksPerPage];
      page.states.resize(kBlockSize);
      page.version = ++version_;
      for (uint64_t block = first; block < first + run.count; ++block) {
        set_state(page.states, block, state);
      }
    }
    first += run.count;
  }
}

ScratchRecord::Update ScratchRecord::update_for(ScratchPoint point) const {
  Update update{.version = version_};
  // The quiesced header is written even so, as it may list pages that have since been flushed.
  if (version_ == 0 || (point == ScratchPoint::kLastFlush && version_ == flushed_version_)) {
    return update;
  }
  Header header{.magic = kScratchMagic, .version = kFormatVersion};
  for (const auto& [number, page] : pages_) {
    const bool changed = page.version > flushed_version_;
    if (changed) {
      update.writes.push_back({offset_of_page(point, number), page.states});
    }
    if (changed || point == ScratchPoint::kLastFlush) {
      header.add(number);
    }
  }
  update.writes.push_back({offset_of_header(point), std::string(to_string_view(bytes_of(header)))});
  return update;
}

}  // namespace hutch
