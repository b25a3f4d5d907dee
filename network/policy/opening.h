#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace hutch::network {

// What the first bytes from a client say about the server that it means. It is only a claim.
struct Opening {
  enum class Kind : uint8_t {
    kTls,
    kHttp,
    kOther,
    // The start of a TLS ClientHello.
    kIncomplete,
    kMalformedTls,
  };

  static constexpr size_t kMaxSize = 16384;

  Kind kind = Kind::kOther;
  // From SNI or Host. Empty if there is none, or if it is an address.
  std::string name;
};

Opening read_opening(std::string_view bytes);

}  // namespace hutch::network
