#include "api/tools/images.h"

#include "tests/unit/catch.h"

namespace hutch::api {
namespace {

using namespace std::string_literals;

TEST_CASE("an image with a side of over 8,000 pixels is refused") {
  // Each is 1 by 8,001, and the byte that is named makes it 8,000.
  const std::pair<std::string, size_t> images[] = {
      {"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\1\0\0\x1f\x41"s, 23},
      {"GIF89a\1\0\x41\x1f"s, 8},
      {"\xff\xd8\xff\xe0\0\4ab\xff\xc4\0\2\xff\xc2\0\x11\x08\x1f\x41\0\1"s, 18},
      {"RIFF....WEBPVP8X........\0\0\0\x40\x1f\0"s, 27},
      {"RIFF....WEBPVP8L..../\x40\x1f\0\0"s, 21},
      {"RIFF....WEBPVP8 ..........\1\0\x41\x1f"s, 28},
  };
  for (auto [bytes, low_byte] : images) {
    CAPTURE(bytes.substr(0, 16));
    CHECK(mentions(error_of([&bytes = bytes] { image_block(bytes); }), "8001 pixels"));
    --bytes.at(low_byte);
    CHECK(image_block(bytes)["type"].text() == "image");
  }
}

}  // namespace
}  // namespace hutch::api
