#include "api/tools/images.h"

#include <algorithm>
#include <bit>

#include "base/fail.h"

namespace hutch::api {
namespace {

// Claude refuses the whole conversation for one image with a longer side.
constexpr uint32_t kMaxSide = 8000;

// Bytes past the end count as absent.
uint32_t number_at(std::string_view bytes, size_t offset, size_t size, std::endian order) {
  std::string digits(bytes.substr(std::min(offset, bytes.size()), size));
  if (order == std::endian::little) {
    std::ranges::reverse(digits);
  }
  uint32_t number = 0;
  for (const char digit : digits) {
    number = number << 8 | static_cast<uint8_t>(digit);
  }
  return number;
}

// The size is in the frame header, whose marker is one of SOF0 to SOF15: see ITU-T T.81, B.2.2.
uint32_t longest_jpeg_side(std::string_view bytes) {
  const auto big = [&](size_t offset, size_t size) {
    return number_at(bytes, offset, size, std::endian::big);
  };
  for (size_t offset = 2; big(offset, 1) == 0xff;) {
    const uint32_t marker = big(offset + 1, 1);
    if ((marker & 0xf0) == 0xc0 && marker != 0xc4 && marker != 0xc8 && marker != 0xcc) {
      return std::max(big(offset + 5, 2), big(offset + 7, 2));
    }
    offset += marker == 0xff ? 1 : 2 + big(offset + 2, 2);
  }
  return 0;
}

uint32_t longest_side(std::string_view bytes, std::string_view type) {
  const auto little = [&](size_t offset, size_t size) {
    return number_at(bytes, offset, size, std::endian::little);
  };
  if (type == "image/jpeg") {
    return longest_jpeg_side(bytes);
  }
  if (type == "image/gif") {
    return std::max(little(6, 2), little(8, 2));
  }
  // The first chunk of a PNG, or of a WebP file: see RFC 9649.
  constexpr uint32_t kWebpSide = 0x3fff;
  const std::string_view chunk = bytes.substr(std::min<size_t>(12, bytes.size()), 4);
  if (chunk == "IHDR") {
    return std::max(number_at(bytes, 16, 4, std::endian::big),
                    number_at(bytes, 20, 4, std::endian::big));
  }
  if (chunk == "VP8X") {
    return 1 + std::max(little(24, 3), little(27, 3));
  }
  if (chunk == "VP8L") {
    return 1 + std::max(little(21, 4) & kWebpSide, little(21, 4) >> 14 & kWebpSide);
  }
  return chunk == "VP8 " ? std::max(little(26, 2) & kWebpSide, little(28, 2) & kWebpSide) : 0;
}

}  // namespace

std::optional<std::string_view> image_type(std::string_view start) {
  if (start.starts_with("\x89PNG\r\n\x1a\n")) {
    return "image/png";
  }
  if (start.starts_with("\xff\xd8\xff")) {
    return "image/jpeg";
  }
  if (start.starts_with("GIF87a") || start.starts_with("GIF89a")) {
    return "image/gif";
  }
  if (start.starts_with("RIFF") && start.size() >= 12 && start.substr(8, 4) == "WEBP") {
    return "image/webp";
  }
  return std::nullopt;
}

http::Json image_block(std::string_view bytes) {
  const std::optional<std::string_view> type = image_type(bytes);
  if (!type) {
    fail(ErrorCode::kInvalidArgument, "The image is no PNG, JPEG, GIF or WebP file.");
  }
  if (const uint32_t side = longest_side(bytes, *type);
      side > kMaxSide || bytes.size() > kMaxImage) {
    fail(ErrorCode::kLimitExceeded,
         "The image has {}, and the limit is {}. Make a smaller copy, as with Pillow's "
         "thumbnail((2000, 2000)), and look at that.",
         side > kMaxSide ? fmt::format("a side of {} pixels", side) : "too many bytes",
         side > kMaxSide ? std::to_string(kMaxSide) : format_size(kMaxImage));
  }
  return http::Json::Object{
      {"type", "image"}, {"data", http::to_base64(bytes)}, {"mimeType", *type}};
}

}  // namespace hutch::api
