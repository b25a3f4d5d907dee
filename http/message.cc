#include "http/message.h"

#include <strings.h>

#include <algorithm>

#include "base/text.h"

namespace hutch::http {

bool equal_ignoring_case(std::string_view left, std::string_view right) {
  return left.size() == right.size() && strncasecmp(left.data(), right.data(), left.size()) == 0;
}

std::optional<std::string_view> Headers::find(std::string_view name) const {
  for (const Header& field : fields_) {
    if (equal_ignoring_case(field.name, name)) {
      return field.value;
    }
  }
  return std::nullopt;
}

bool Headers::lists(std::string_view name, std::string_view token) const {
  return std::ranges::any_of(
      items(name), [&](std::string_view item) { return equal_ignoring_case(item, token); });
}

std::vector<std::string_view> Headers::items(std::string_view name) const {
  std::vector<std::string_view> items;
  for (const Header& field : fields_) {
    if (equal_ignoring_case(field.name, name)) {
      for (const std::string_view item : split(field.value, ',')) {
        items.push_back(trim(item.substr(0, item.find(';'))));
      }
    }
  }
  return items;
}

void Headers::add(std::string name, std::string value) {
  fields_.push_back({std::move(name), std::move(value)});
}

void Headers::set(std::string name, std::string value) {
  remove(name);
  add(std::move(name), std::move(value));
}

void Headers::remove(std::string_view name) {
  std::erase_if(fields_,
                [&](const Header& field) { return equal_ignoring_case(field.name, name); });
}

}  // namespace hutch::http
