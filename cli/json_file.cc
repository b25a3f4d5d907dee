#include "cli/json_file.h"

#include "api/input.h"
#include "base/fail.h"

namespace hutch::cli {

using http::Json;

Json read_json_file(const Path& path) {
  std::error_code no_size;
  if (std::filesystem::file_size(path, no_size) > api::kMaxJsonSize && !no_size) {
    fail(ErrorCode::kLimitExceeded, "{} is larger than {}", path.native(),
         format_size(api::kMaxJsonSize));
  }
  const std::string text = read_file(path);
  try {
    return Json::parse(text, api::kJsonLimits).members();
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", path.native(), error.what());
  }
}

Json merge_json(Json base, const Json& top) {  // NOLINT(misc-no-recursion): the depth has a limit
  for (const auto& [name, value] : top.members()) {
    const bool joins = value.is<Json::Object>() && base[name].is<Json::Object>();
    base.set(name, joins ? merge_json(base[name], value) : value);
  }
  return base;
}

}  // namespace hutch::cli
