#include "service/oci/layer_file.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/codec.h"
#include "base/fail.h"
#include "base/io.h"

namespace hutch::oci {
namespace {

struct Footer {
  static constexpr uint64_t kMagic = 0x5241544843545548;  // "HUTCHTAR"
  static constexpr uint64_t kVersion = 1;

  uint64_t index_offset = 0;
  uint64_t index_size = 0;
  uint64_t version = kVersion;
  uint64_t magic = kMagic;
};

void require_whole(bool is_whole) {
  if (!is_whole) {
    fail(ErrorCode::kMalformedData, "a layer's index is damaged");
  }
}

}  // namespace

bool Entry::is_hard_link() const {
  return (mode & S_IFMT) == 0;
}

std::string encode_index(const std::vector<Entry>& entries, uint64_t contents_size) {
  std::string bytes = encode(entries);
  const Footer footer{.index_offset = contents_size, .index_size = bytes.size()};
  bytes.resize(round_up(bytes.size() + sizeof footer, kImageBlockSize) - sizeof footer);
  return bytes.append(to_string_view(bytes_of(footer)));
}

uint64_t size_of_layer(int layer) {
  return check(::lseek(layer, 0, SEEK_END), "find the size of a layer");
}

std::vector<Entry> read_index(int layer, uint64_t most_bytes) {
  const uint64_t size = size_of_layer(layer);
  require_whole(size > 0 && size % kImageBlockSize == 0);
  Footer footer;
  read_at(layer, size - sizeof footer, mutable_bytes_of(footer));
  require_whole(footer.magic == Footer::kMagic);
  if (footer.version != Footer::kVersion) {
    fail(ErrorCode::kUnsupported, "a layer has format {}; upgrade Hutch", footer.version);
  }
  require_whole(footer.index_offset <= size && footer.index_size <= size - footer.index_offset);
  if (footer.index_size > most_bytes) {
    fail(ErrorCode::kLimitExceeded, "the archive has too many files");
  }
  std::string bytes(footer.index_size, '\0');
  read_at(layer, footer.index_offset, to_mutable_bytes(bytes));
  auto entries = decode<std::vector<Entry>>(to_bytes(bytes));
  for (const Entry& entry : entries) {
    require_whole(entry.offset % kImageBlockSize == 0 && entry.offset <= footer.index_offset &&
                  entry.size <= footer.index_offset - entry.offset);
  }
  return entries;
}

}  // namespace hutch::oci
