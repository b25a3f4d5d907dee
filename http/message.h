#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hutch::http {

bool equal_ignoring_case(std::string_view left, std::string_view right);

struct Header {
  std::string name;
  std::string value;
};

// The fields of a message in their order on the wire. Names match in any letter case.
class Headers {
 public:
  Headers() = default;
  Headers(std::initializer_list<Header> fields) : fields_(fields) {}

  // The value of the first field of that name.
  std::optional<std::string_view> find(std::string_view name) const;
  // Whether a comma-separated field, such as Connection, lists `token`.
  bool lists(std::string_view name, std::string_view token) const;
  // The items of every comma-separated field of that name, without their parameters.
  std::vector<std::string_view> items(std::string_view name) const;

  void add(std::string name, std::string value);
  void set(std::string name, std::string value);
  void remove(std::string_view name);

  auto begin() { return fields_.begin(); }
  auto end() { return fields_.end(); }
  auto begin() const { return fields_.begin(); }
  auto end() const { return fields_.end(); }

 private:
  std::vector<Header> fields_;
};

// The head of a request. Bodies are streamed apart from it: see reader.h and writer.h.
struct Request {
  std::string method;
  std::string target;
  Headers headers = {};
};

// The head of a response.
struct Response {
  int status = 200;
  Headers headers = {};
};

}  // namespace hutch::http
