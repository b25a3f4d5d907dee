#pragma once

#include <concepts>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace hutch::http {

struct JsonLimits {
  size_t depth = 64;
  size_t values = SIZE_MAX;
};

// A JSON value. nlohmann-json reads and writes the text, in json_text.cc alone, which spares every
// other file its compile time.
//
//   const Json reply = Json::Object{{"id", id}, {"exitCode", 0}};
class Json {
 public:
  struct Member;
  using Array = std::vector<Json>;
  using Object = std::vector<Member>;  // In the order written.

  // NOLINTBEGIN(*-explicit-*): a value is written as itself.
  Json();
  Json(std::nullptr_t);
  Json(std::string text);
  Json(std::string_view text);
  Json(const char* text);
  Json(Array items);
  Json(Object members);
  Json(const std::vector<std::string>& texts);
  Json(const std::map<std::string, std::string>& texts);
  Json(bool flag);
  Json(double number);
  Json(int64_t number);
  template <std::integral Integer>
  Json(Integer number) : Json(static_cast<int64_t>(number)) {}
  template <typename T>
  Json(const std::optional<T>& value) : Json(value ? Json(*value) : Json()) {}
  // NOLINTEND(*-explicit-*)

  Json(const Json& other);
  Json(Json&& other) noexcept;
  Json& operator=(Json other) noexcept;
  ~Json();

  // Fails with kInvalidArgument, saying where, or with kLimitExceeded.
  static Json parse(std::string_view text, JsonLimits limits = {});
  // On one line unless indented. Bytes that are not UTF-8 become U+FFFD.
  std::string dump(int indent = -1) const;

  bool is_null() const { return is<std::nullptr_t>(); }
  // T is bool, int64_t, double, std::string, Array or Object.
  template <typename T>
  bool is() const {
    return std::holds_alternative<T>(value_);
  }
  // For example "a string".
  std::string_view kind() const;

  // Each fails with kMalformedData if the value is of another kind.
  bool flag() const;
  int64_t integer() const;
  double number() const;
  const std::string& text() const;
  const Array& items() const;
  const Object& members() const;

  // Null unless this is an object with that member.
  const Json& operator[](std::string_view name) const;
  // Adds a member to an object, or replaces it.
  void set(std::string_view name, Json value);

 private:
  template <typename T>
  const T& as(std::string_view expected) const;

  std::variant<std::nullptr_t, bool, int64_t, double, std::string, Array, Object> value_;
};

struct Json::Member {
  std::string name;
  Json value;
};

// Whether JSON can carry these bytes unchanged as a string.
bool is_utf8(std::string_view bytes);

// Base64, in which JSON carries bytes that are not UTF-8. Decoding fails with kInvalidArgument.
std::string to_base64(std::string_view bytes);
std::string from_base64(std::string_view text);

}  // namespace hutch::http
