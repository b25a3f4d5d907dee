#include "base/image_config.h"

#include "base/codec.h"
#include "base/fail.h"
#include "base/io.h"

namespace hutch {
namespace {

struct ConfigHeader {
  static constexpr uint64_t kMagic = 0x49434f4843545548;  // "HUTCHOCI"
  static constexpr uint32_t kVersion = 1;

  uint64_t magic = kMagic;
  uint32_t version = kVersion;
  uint32_t size = 0;
  uint64_t offset = 0;
};

}  // namespace

std::string image_config_header(uint64_t offset, uint32_t size) {
  const ConfigHeader header{.size = size, .offset = offset};
  return std::string(to_string_view(bytes_of(header)));
}

std::optional<ImageConfig> read_image_config(int device) {
  ConfigHeader header;
  read_at(device, 0, mutable_bytes_of(header));
  if (header.magic != ConfigHeader::kMagic) {
    return std::nullopt;
  }
  if (header.version != ConfigHeader::kVersion) {
    fail(ErrorCode::kUnsupported, "the image's configuration has format {}; upgrade Hutch",
         header.version);
  }
  if (header.size > kMaxImageConfigSize) {
    fail(ErrorCode::kMalformedData, "the image's configuration is too large");
  }
  std::string bytes(header.size, '\0');
  read_at(device, header.offset, to_mutable_bytes(bytes));
  return decode<ImageConfig>(to_bytes(bytes));
}

}  // namespace hutch
