#include "service/fleet/checks.h"

#include <cmath>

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

void check_policy(const Policy& policy) {
  if (policy.idle_pause.count() < 0 || policy.idle_pause > kMaxWait) {
    fail(ErrorCode::kInvalidArgument, "the idle pause must be from 0 (never) to {} seconds, not {}",
         kMaxWait.count(), policy.idle_pause.count());
  }
  if (policy.keep && (policy.keep->count() < 1 || *policy.keep > kMaxKeep)) {
    fail(ErrorCode::kInvalidArgument, "a paused sandbox is kept from 1 to {} days, not {}",
         kMaxKeep.count(), policy.keep->count());
  }
  if (policy.spending_cap && (!std::isfinite(*policy.spending_cap) || *policy.spending_cap <= 0)) {
    fail(ErrorCode::kInvalidArgument, "a spending cap must be more than 0 dollars, not {}",
         *policy.spending_cap);
  }
}

void check_lease_term(std::chrono::seconds term) {
  if (term.count() < 1 || term > kMaxWait) {
    fail(ErrorCode::kInvalidArgument, "a lease must be from 1 to {} seconds, not {}",
         kMaxWait.count(), term.count());
  }
}

std::string quote_name(std::string_view name) {
  return quote(name.substr(0, kMaxNameSize)) + (name.size() > kMaxNameSize ? "..." : "");
}

}  // namespace hutch
