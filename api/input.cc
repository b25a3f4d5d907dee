#include "api/input.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <ctime>

#include "base/fail.h"
#include "base/text.h"

namespace hutch::api {

namespace {

// Ten years: longer than anything can run, and far from overflowing a clock.
constexpr double kMaxSeconds = 315'360'000;

// A name that is repeated gives a list.
Json to_object(const http::Query& query) {
  std::map<std::string, std::vector<std::string>> values;
  for (const auto& [name, value] : query) {
    values[name].push_back(value);
  }
  Json::Object object;
  for (const auto& [name, texts] : values) {
    object.push_back({name, texts.size() == 1 ? Json(texts.front()) : Json(texts)});
  }
  return object;
}

}  // namespace

const FieldNames& any_fields() {
  static const FieldNames kAny{"*"};
  return kAny;
}

Input::Input(Json object, const FieldNames& known) : Input(std::move(object), known, "") {}

Input::Input(const http::Query& query, const FieldNames& known)
    : object_(std::make_shared<Json>(to_object(query))), is_query_(true) {
  refuse_unknown(known);
}

Input::Input(Json object, const FieldNames& known, std::string prefix)
    : object_(std::make_shared<Json>(std::move(object))), prefix_(std::move(prefix)) {
  if (!object_->is<Json::Object>()) {
    fail(ErrorCode::kInvalidArgument, "expected a JSON object, not {}", object_->kind());
  }
  refuse_unknown(known);
}

void Input::refuse_unknown(const FieldNames& known) const {
  if (known == any_fields()) {
    return;
  }
  std::vector<std::string_view> seen;
  for (const auto& [name, value] : object_->members()) {
    if (std::ranges::find(known, name) == known.end()) {
      refuse(name, fmt::format("is not a known {}; expected {}", is_query_ ? "parameter" : "field",
                               known.empty() ? "none" : join(known, ", ")));
    }
    if (std::ranges::find(seen, name) != seen.end()) {
      refuse(name, "is given twice");
    }
    seen.emplace_back(name);
  }
}

void Input::refuse(std::string_view name, std::string_view problem) const {
  fail(ErrorCode::kInvalidArgument, "'{}{}' {}", prefix_, name.substr(0, 100), problem);
}

void Input::refuse_kind(std::string_view name, std::string_view expected, const Json& found) const {
  refuse(name, is_query_ ? fmt::format("must be {}, given once", expected)
                         : fmt::format("must be {}, not {}", expected, found.kind()));
}

const std::string& Input::checked_text(std::string_view name, const Json& value) const {
  if (!value.is<std::string>()) {
    refuse_kind(name, "a string", value);
  }
  if (value.text().find('\0') != std::string::npos) {
    refuse(name, "must not contain a NUL character");
  }
  return value.text();
}

// In a query, parses a number or boolean as JSON. Lower case first, because Python sends "True".
Json Input::scalar(std::string_view name) const {
  const Json& value = raw(name);
  if (!is_query_ || !value.is<std::string>()) {
    return value;
  }
  try {
    return Json::parse(to_lower(value.text()));
  } catch (const Error&) {
    return value;
  }
}

std::optional<std::string> Input::text(std::string_view name) const {
  return has(name) ? std::optional(checked_text(name, raw(name))) : std::nullopt;
}

std::string Input::required_text(std::string_view name) const {
  std::string value = text(name).value_or("");
  if (value.empty()) {
    refuse(name, has(name) ? "must not be empty" : "is required");
  }
  return value;
}

std::optional<std::string> Input::content(std::string_view name) const {
  if (!has(name)) {
    return std::nullopt;
  }
  if (!raw(name).is<std::string>()) {
    refuse_kind(name, "a string", raw(name));
  }
  return raw(name).text();
}

std::optional<std::string> Input::base64(std::string_view name) const {
  const std::optional<std::string> encoded = text(name);
  try {
    return encoded ? std::optional(http::from_base64(*encoded)) : std::nullopt;
  } catch (const Error&) {
    refuse(name, "must be base64, with its padding");
  }
}

std::optional<std::string_view> Input::choice(std::string_view name,
                                              const FieldNames& choices) const {
  const std::optional<std::string> value = text(name);
  if (!value) {
    return std::nullopt;
  }
  for (const std::string_view choice : choices) {
    if (to_lower(choice) == to_lower(*value)) {
      return choice;
    }
  }
  refuse(name, fmt::format("must be one of {}", join(choices, ", ")));
}

std::optional<bool> Input::flag(std::string_view name) const {
  if (!has(name)) {
    return std::nullopt;
  }
  const Json value = scalar(name);
  if (!value.is<bool>()) {
    refuse_kind(name, "true or false", value);
  }
  return value.flag();
}

std::optional<int64_t> Input::integer(std::string_view name, int64_t min, int64_t max) const {
  if (!has(name)) {
    return std::nullopt;
  }
  Json value = scalar(name);
  // To JSON Schema, 2.0 is an integer.
  if (value.is<double>() && value.number() == std::trunc(value.number()) &&
      std::abs(value.number()) < 0x1p63) {
    value = static_cast<int64_t>(value.number());
  }
  if (!value.is<int64_t>() && !value.is<double>()) {
    refuse_kind(name, "a whole number", value);
  }
  if (value.is<double>() || value.integer() < min || value.integer() > max) {
    refuse(name, fmt::format("must be a whole number from {} to {}", min, max));
  }
  return value.integer();
}

std::optional<double> Input::number(std::string_view name, double min, double max) const {
  if (!has(name)) {
    return std::nullopt;
  }
  const Json value = scalar(name);
  if (!value.is<int64_t>() && !value.is<double>()) {
    refuse_kind(name, "a number", value);
  }
  if (value.number() < min || value.number() > max) {
    refuse(name, fmt::format("must be from {} to {}", min, max));
  }
  return value.number();
}

std::optional<uint64_t> Input::size(std::string_view name) const {
  if (!raw(name).is<std::string>()) {
    return integer(name, 0, INT64_MAX);
  }
  try {
    return parse_size(std::string_view(raw(name).text()).substr(0, 100));
  } catch (const Error& error) {
    refuse(name, fmt::format("is wrong: {}", error.what()));
  }
}

std::optional<std::chrono::milliseconds> Input::seconds(std::string_view name) const {
  const std::optional<double> count = number(name, 0, kMaxSeconds);
  if (!count) {
    return std::nullopt;
  }
  return std::chrono::ceil<std::chrono::milliseconds>(std::chrono::duration<double>(*count));
}

std::optional<std::chrono::system_clock::time_point> Input::time(std::string_view name) const {
  std::optional<std::string> given = text(name);
  if (!given) {
    return std::nullopt;
  }
  std::chrono::duration<double> fraction{};
  if (const size_t point = given->find('.'); point != std::string::npos) {
    const size_t length = given->find_first_not_of("0123456789", point + 1) - point;
    fraction =
        std::chrono::duration<double>(std::strtod(given->substr(point, length).c_str(), nullptr));
    given->erase(point, length);
  }
  for (const char* const format : {"%Y-%m-%d", "%Y-%m-%dT%H:%M%z", "%Y-%m-%dT%H:%M:%S%z"}) {
    std::tm parts{};
    const char* const end = ::strptime(given->c_str(), format, &parts);
    // std::chrono::system_clock overflows in 2262. tm_year counts from 1900.
    if (end != nullptr && *end == '\0' && parts.tm_year >= 70 && parts.tm_year < 300) {
      const std::chrono::seconds zone(parts.tm_gmtoff);
      return std::chrono::system_clock::from_time_t(::timegm(&parts)) - zone +
             std::chrono::round<std::chrono::milliseconds>(fraction);
    }
  }
  refuse(name, "must be like 2026-01-31 or 2026-01-31T08:00:00Z, from 1970 to 2199");
}

std::vector<std::string> Input::texts(std::string_view name) const {
  const Json& value = raw(name);
  if (value.is_null()) {
    return {};
  }
  if (is_query_ && value.is<std::string>()) {
    return {checked_text(name, value)};
  }
  if (!value.is<Json::Array>()) {
    refuse_kind(name, "a list of strings", value);
  }
  std::vector<std::string> result;
  for (const Json& item : value.items()) {
    result.push_back(checked_text(fmt::format("{}[{}]", name, result.size()), item));
  }
  return result;
}

std::map<std::string, std::string> Input::text_map(std::string_view name) const {
  if (!has(name)) {
    return {};
  }
  if (!raw(name).is<Json::Object>()) {
    refuse_kind(name, "an object of strings", raw(name));
  }
  std::map<std::string, std::string> result;
  for (const auto& [key, value] : raw(name).members()) {
    const std::string path = fmt::format("{}.{}", name, key);
    if (!result.emplace(checked_text(path, key), checked_text(path, value)).second) {
      refuse(path, "is given twice");
    }
  }
  return result;
}

std::optional<Input> Input::object(std::string_view name, const FieldNames& known) const {
  if (!has(name)) {
    return std::nullopt;
  }
  if (!raw(name).is<Json::Object>()) {
    refuse_kind(name, "an object", raw(name));
  }
  return Input(raw(name), known, fmt::format("{}{}.", prefix_, name));
}

std::vector<Input> Input::objects(std::string_view name, const FieldNames& known) const {
  if (!has(name)) {
    return {};
  }
  if (!raw(name).is<Json::Array>()) {
    refuse_kind(name, "a list of objects", raw(name));
  }
  std::vector<Input> result;
  for (const Json& item : raw(name).items()) {
    const std::string path = fmt::format("{}[{}]", name, result.size());
    if (!item.is<Json::Object>()) {
      refuse_kind(path, "an object", item);
    }
    result.push_back(Input(item, known, prefix_ + path + "."));
  }
  return result;
}

}  // namespace hutch::api
