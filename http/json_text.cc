// The only file that sees nlohmann-json.
#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "http/json.h"

namespace hutch::http {

namespace {

using Native = nlohmann::ordered_json;

// Builds a Json from the parser's events, and so can refuse a document before it has cost much.
class Builder {
 public:
  explicit Builder(JsonLimits limits) : limits_(limits) {}

  Json take() { return std::move(result_); }

  bool null() { return add(nullptr); }
  bool boolean(bool flag) { return add(flag); }
  bool number_integer(int64_t number) { return add(number); }
  bool number_unsigned(uint64_t number) {
    return number > INT64_MAX ? add(static_cast<double>(number)) : add(number);
  }
  bool number_float(double number, const std::string& /*text*/) { return add(number); }
  bool string(std::string& text) { return add(std::move(text)); }
  static bool binary(Native::binary_t& /*bytes*/) { return false; }
  bool start_array(size_t /*size*/) { return open(); }
  bool start_object(size_t /*size*/) { return open(); }
  bool end_array() { return add(close().items); }
  bool end_object() { return add(close().members); }

  bool key(std::string& name) {
    open_.back().members.push_back({std::move(name), nullptr});
    return true;
  }

  static bool parse_error(size_t /*position*/, const std::string& /*token*/,
                          const Native::exception& error) {
    // "[json.exception.parse_error.101] parse error at line 1...; last read: '...'". What was last
    // read may be huge, or a secret.
    std::string_view message = error.what();
    message.remove_prefix(message.find("] ") + 2);
    fail(ErrorCode::kInvalidArgument, "invalid JSON: {:.200}",
         message.substr(0, message.find("; last read")));
  }

 private:
  struct Container {
    Json::Array items;
    Json::Object members;
  };

  bool open() {
    if (open_.size() == limits_.depth) {
      fail(ErrorCode::kLimitExceeded, "the JSON is nested past the limit of {} levels",
           limits_.depth);
    }
    open_.emplace_back();
    return true;
  }

  Container close() {
    Container container = std::move(open_.back());
    open_.pop_back();
    return container;
  }

  bool add(Json value) {
    if (++count_ > limits_.values) {
      fail(ErrorCode::kLimitExceeded, "the JSON is over the limit of {} values", limits_.values);
    }
    if (open_.empty()) {
      result_ = std::move(value);
    } else if (open_.back().members.empty()) {
      open_.back().items.push_back(std::move(value));
    } else {
      open_.back().members.back().value = std::move(value);
    }
    return true;
  }

  JsonLimits limits_;
  size_t count_ = 0;
  std::vector<Container> open_;
  Json result_;
};

Native to_native(const Json& json) {  // NOLINT(misc-no-recursion): parsing bounds the depth
  if (json.is<Json::Array>()) {
    Native::array_t items;
    for (const Json& item : json.items()) {
      items.push_back(to_native(item));
    }
    return items;
  }
  if (json.is<Json::Object>()) {
    Native::object_t members;
    members.reserve(json.members().size());
    for (const auto& [name, value] : json.members()) {
      members.emplace_back(name, to_native(value));
    }
    return members;
  }
  if (json.is<std::string>()) {
    return json.text();
  }
  if (json.is<int64_t>()) {
    return json.integer();
  }
  if (json.is<double>()) {
    return json.number();
  }
  return json.is_null() ? Native() : Native(json.flag());
}

}  // namespace

Json Json::parse(std::string_view text, JsonLimits limits) {
  Builder builder(limits);
  Native::sax_parse(text, &builder);
  return builder.take();
}

std::string Json::dump(int indent) const {
  return to_native(*this).dump(indent, ' ', false, Native::error_handler_t::replace);
}

bool is_utf8(std::string_view bytes) {
  try {
    return !Native(bytes).dump().empty();
  } catch (const Native::type_error&) {
    return false;
  }
}

}  // namespace hutch::http
