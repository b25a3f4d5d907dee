#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// A file of flags, with one on each line:
//
//   # A comment.
//   listen = 0.0.0.0:7443
//   --close 203.0.113.0/24
//   no-tls

namespace hutch::cli {

struct FlagLine {
  // From 1.
  size_t number = 0;
  // With its dashes, as in "--listen".
  std::string flag;
  std::optional<std::string> value;

  bool operator==(const FlagLine&) const = default;
};

// Throws kInvalidArgument, with "FILE:LINE: " in front. A line may hold a password, so no error
// repeats a value.
std::vector<FlagLine> parse_flag_file(std::string_view text, std::string_view file);

// Takes true, yes, on and 1, and their opposites.
std::optional<bool> parse_switch(std::string_view word);

}  // namespace hutch::cli
