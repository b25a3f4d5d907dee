#pragma once

#include <optional>

#include "http/exchange.h"

namespace hutch::api {

// The reply to a GET of one of the console's files, or of an address that leads to the console.
// The files are the same for everyone, so they need no key. It never blocks.
std::optional<http::Reply> console_page(const http::Request& request);

}  // namespace hutch::api
