#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/fail.h"
#include "http/tls.h"

// Ownership, casts and error checks for OpenSSL's C API.

namespace hutch::network {

template <auto kFree>
struct Freer {
  void operator()(auto* object) const { kFree(object); }
};

template <typename Object, auto kFree>
using Owned = std::unique_ptr<Object, Freer<kFree>>;

inline const unsigned char* unsigned_data(std::string_view bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}

inline unsigned char* unsigned_data(std::string& bytes) {
  return reinterpret_cast<unsigned char*>(bytes.data());
}

inline int int_size(std::string_view bytes) {
  return static_cast<int>(bytes.size());
}

// Passes on the result of a call that fails with null or with a number below 1.
template <typename Result>
Result check_openssl(Result result) {
  bool failed = false;
  if constexpr (std::is_pointer_v<Result>) {
    failed = result == nullptr;
  } else {
    failed = result <= 0;
  }
  if (failed) {
    fail(ErrorCode::kInternal, "OpenSSL failed: {}", http::take_tls_error());
  }
  return result;
}

}  // namespace hutch::network
