#pragma once

#include <string_view>
#include <vector>

#include "folders/filter.h"

namespace hutch::api {

// A pattern as in a .gitignore, which may also have choices: "*.{c,h}".
class Glob {
 public:
  explicit Glob(std::string_view text);

  bool matches(std::string_view path) const;

 private:
  std::vector<folders::Pattern> patterns_;
  bool is_negated_;
};

}  // namespace hutch::api
