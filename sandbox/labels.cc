#include "sandbox/labels.h"

#include "base/fail.h"
#include "base/text.h"
#include "http/json.h"

namespace hutch {
namespace {

void check_text(std::string_view what, std::string_view text, size_t max_size) {
  if (text.size() > max_size) {
    fail(ErrorCode::kInvalidArgument, "{} can have at most {} bytes, not {}", what, max_size,
         text.size());
  }
  if (text.find('\0') != std::string_view::npos || !http::is_utf8(text)) {
    fail(ErrorCode::kInvalidArgument, "{} must be UTF-8 without NUL, not {}", what, quote(text));
  }
}

}  // namespace

void check_name(std::string_view what, std::string_view name) {
  if (name.empty()) {
    fail(ErrorCode::kInvalidArgument, "{} cannot be empty", what);
  }
  check_text(what, name, kMaxNameSize);
}

void check_labels(const Labels& labels) {
  if (labels.size() > kMaxLabels) {
    fail(ErrorCode::kInvalidArgument, "a sandbox can have at most {} labels, not {}", kMaxLabels,
         labels.size());
  }
  for (const auto& [key, value] : labels) {
    check_name("a label's key", key);
    if (key.find('=') != std::string::npos) {
      fail(ErrorCode::kInvalidArgument, "the label key {} has a '=', which ends a key in a filter",
           quote(key));
    }
    check_text(fmt::format("the value of label {}", quote(key)), value, kMaxLabelValueSize);
  }
}

std::string quote_name(std::string_view name) {
  return quote(name.substr(0, kMaxNameSize)) + (name.size() > kMaxNameSize ? "..." : "");
}

}  // namespace hutch
