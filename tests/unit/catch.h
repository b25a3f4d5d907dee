#pragma once

#include <optional>
#include <string>

#include "hutch/error.h"

// Debian 12 has Catch2 2, and Debian 13 has Catch2 3.
#if __has_include(<catch2/catch_all.hpp>)
#include <catch2/catch_all.hpp>
#else
#include <catch2/catch.hpp>
#endif

namespace hutch {

// Runs `action`, which must throw, and returns what it threw.
inline Error error_of(const auto& action) {
  std::optional<Error> thrown;
  try {
    action();
  } catch (const Error& error) {
    thrown = error;
  }
  REQUIRE(thrown.has_value());
  return thrown.value_or(Error(ErrorCode::kInternal, "nothing was thrown"));
}

inline bool mentions(const Error& error, std::string_view text) {
  UNSCOPED_INFO(error.what());
  return std::string_view(error.what()).find(text) != std::string_view::npos;
}

}  // namespace hutch
