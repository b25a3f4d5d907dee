#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/size.h"
#include "http/json.h"
#include "http/url.h"

namespace hutch::api {

using http::Json;

inline constexpr size_t kMaxJsonSize = 16 * kMiB;
inline constexpr http::JsonLimits kJsonLimits{.depth = 64, .values = 100'000};

using FieldNames = std::vector<std::string_view>;

// For a protocol that others extend: no field is refused for being unknown.
const FieldNames& any_fields();

// Reads the fields of a JSON object or of a query, strictly. A field that is unknown, repeated, of
// the wrong type or out of range throws kInvalidArgument with its name. A null counts as absent.
class Input {
 public:
  Input(Json object, const FieldNames& known);
  // In a query, numbers and booleans are text, and only a field read by texts() may repeat.
  Input(const http::Query& query, const FieldNames& known);

  bool has(std::string_view name) const { return !raw(name).is_null(); }
  // A null is the same as no field, so the text "none" is what turns an optional field off.
  bool is_none(std::string_view name) const {
    return raw(name).is<std::string>() && raw(name).text() == "none";
  }
  const Json& raw(std::string_view name) const { return (*object_)[name]; }

  // Refuses a NUL, because the text may become a C string.
  std::optional<std::string> text(std::string_view name) const;
  std::string required_text(std::string_view name) const;
  // Like text(), but allows NULs.
  std::optional<std::string> content(std::string_view name) const;
  std::optional<std::string> base64(std::string_view name) const;
  // One of `choices`, in any letter case.
  std::optional<std::string_view> choice(std::string_view name, const FieldNames& choices) const;
  std::optional<bool> flag(std::string_view name) const;
  std::optional<int64_t> integer(std::string_view name, int64_t min, int64_t max) const;
  std::optional<double> number(std::string_view name, double min, double max) const;
  // Bytes as a number, or text such as "4GiB".
  std::optional<uint64_t> size(std::string_view name) const;
  // Seconds, which may have a fraction. They are rounded up, so that only 0 gives 0.
  std::optional<std::chrono::milliseconds> seconds(std::string_view name) const;
  // A date, which begins at midnight UTC, or a time to the minute or finer with a zone.
  std::optional<std::chrono::system_clock::time_point> time(std::string_view name) const;

  std::vector<std::string> texts(std::string_view name) const;
  std::map<std::string, std::string> text_map(std::string_view name) const;
  std::optional<Input> object(std::string_view name, const FieldNames& known) const;
  std::vector<Input> objects(std::string_view name, const FieldNames& known) const;

  // Fails with "'NAME' PROBLEM", such as "'pty.rows' must be a number".
  [[noreturn]] void refuse(std::string_view name, std::string_view problem) const;

 private:
  Input(Json object, const FieldNames& known, std::string prefix);
  void refuse_unknown(const FieldNames& known) const;
  [[noreturn]] void refuse_kind(std::string_view name, std::string_view expected,
                                const Json& found) const;
  const std::string& checked_text(std::string_view name, const Json& value) const;
  Json scalar(std::string_view name) const;

  std::shared_ptr<const Json> object_;
  std::string prefix_;
  bool is_query_ = false;
};

}  // namespace hutch::api
