#pragma once

#include <functional>

#include "http/json.h"
#include "http/reader.h"

namespace hutch::client {

using OnEntries = std::function<void(const http::Json::Array& entries)>;

// Reads {"entries":[...]}, which may be of any length, and hands on the entries as they arrive.
void read_listing(http::BodyReader& body, const OnEntries& on_entries);

}  // namespace hutch::client
