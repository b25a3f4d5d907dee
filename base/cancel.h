#pragma once

#include <stop_token>

#include "hutch/error.h"

namespace hutch {

inline void throw_if_cancelled(const std::stop_token& stop) {
  if (stop.stop_requested()) {
    throw Error(ErrorCode::kCancelled, "the call was cancelled");
  }
}

}  // namespace hutch
