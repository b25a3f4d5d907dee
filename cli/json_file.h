#pragma once

#include "base/file.h"
#include "http/json.h"

namespace hutch::cli {

// The object that a file holds. Errors name the file.
http::Json read_json_file(const Path& path);

// `top`'s members replace those of `base`, except that two objects are joined in the same way.
http::Json laid_over(http::Json base, const http::Json& top);

}  // namespace hutch::cli
