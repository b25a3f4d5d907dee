#pragma once

#include "base/file.h"
#include "http/json.h"

namespace hutch::cli {

// The object that a file holds. Errors name the file.
http::Json read_json_file(const Path& path);

// `base` with the members of `top`. Where both have an object of one name, those are merged too.
http::Json merge_json(http::Json base, const http::Json& top);

}  // namespace hutch::cli
