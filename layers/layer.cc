#include "layers/layer.h"

#include <cstring>

#include "base/codec.h"
#include "base/fail.h"
#include "base/file.h"
#include "base/io.h"
#include "base/size.h"

namespace hutch {
namespace {

constexpr uint64_t kLayerMagic = 0x52594c4843545548;  // "HUTCHLYR"
constexpr uint64_t kVersion = 1;
constexpr uint64_t kMaxBlocks = kTiB / kBlockSize;

struct Footer {
  uint64_t index_size = 0;
  uint64_t version = kVersion;
  uint64_t magic = kLayerMagic;
};

Footer read_footer(int layer, uint64_t size) {
  Footer footer{.magic = 0};
  if (size >= sizeof footer) {
    read_at(layer, size - sizeof footer, mutable_bytes_of(footer));
  }
  if (footer.magic != kLayerMagic || footer.index_size > size - sizeof footer) {
    fail(ErrorCode::kMalformedData, "the layer has no valid footer");
  }
  if (footer.version != kVersion) {
    fail(ErrorCode::kMalformedData, "the layer has format {}, and this Hutch reads format {}",
         footer.version, kVersion);
  }
  return footer;
}

}  // namespace

bool is_all_zero(Bytes bytes) {
  return bytes.empty() || (bytes[0] == std::byte{0} &&
                           std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0);
}

std::vector<Extent> read_extents(int layer) {
  const uint64_t size = file_size(layer);
  const Footer footer = read_footer(layer, size);
  const uint64_t data_size = size - sizeof footer - footer.index_size;
  std::string index(footer.index_size, '\0');
  read_at(layer, data_size, to_mutable_bytes(index));
  auto extents = decode<std::vector<Extent>>(to_bytes(index));

  uint64_t end = 0;
  uint64_t data_blocks = 0;
  for (const Extent& extent : extents) {
    if (extent.first < end || extent.first >= kMaxBlocks || extent.count == 0 ||
        extent.count > kMaxBlocks - extent.first) {
      fail(ErrorCode::kMalformedData, "the layer has a bad extent at block {}", extent.first);
    }
    end = extent.end();
    data_blocks += extent.zero ? 0 : extent.count;
  }
  if (data_blocks * kBlockSize != data_size) {
    fail(ErrorCode::kMalformedData, "the layer's index does not match its size");
  }
  return extents;
}

void LayerWriter::add_data(uint64_t first, Bytes data) {
  add({.first = first, .count = data.size() / kBlockSize});
  sink_(data);
}

void LayerWriter::add_zeros(uint64_t first, uint64_t count) {
  add({.first = first, .count = count, .zero = true});
}

void LayerWriter::add(const Extent& extent) {
  if (extent.count == 0) {
    return;
  }
  if (!extents_.empty()) {
    Extent& last = extents_.back();
    if (extent.first < last.end()) {
      fail(ErrorCode::kInternal, "block {} was added to a layer out of order", extent.first);
    }
    if (extent.first == last.end() && extent.zero == last.zero) {
      last.count += extent.count;
      return;
    }
  }
  extents_.push_back(extent);
}

void LayerWriter::finish() {
  Encoder tail;
  tail(extents_);
  const Footer footer{.index_size = tail.bytes().size()};
  tail.put_raw(bytes_of(footer));
  sink_(tail.bytes());
}

}  // namespace hutch
