#include "api/tools/glob.h"

#include <algorithm>

#include "base/fail.h"

namespace hutch::api {

Glob::Glob(std::string_view text) : is_negated_(text.starts_with('!')) {
  constexpr size_t kMaxSize = 1000;
  constexpr size_t kMaxChoices = 100;
  text.remove_prefix(is_negated_ ? 1 : 0);
  std::vector<std::string> pending{std::string(text.substr(text.starts_with("./") ? 1 : 0))};
  while (!pending.empty()) {
    if (text.size() > kMaxSize || patterns_.size() + pending.size() > kMaxChoices) {
      fail(ErrorCode::kLimitExceeded, "A glob has at most {} bytes and {} choices.", kMaxSize,
           kMaxChoices);
    }
    const std::string glob = std::move(pending.back());
    pending.pop_back();
    const size_t close = glob.find('}');
    const size_t open = close == glob.npos ? close : glob.rfind('{', close);
    if (open == glob.npos) {
      patterns_.emplace_back(glob);
      continue;
    }
    for (size_t begin = open + 1; begin <= close;) {
      const size_t end = std::min(glob.find(',', begin), close);
      pending.push_back(glob.substr(0, open) + glob.substr(begin, end - begin) +
                        glob.substr(close + 1));
      begin = end + 1;
    }
  }
}

bool Glob::matches(std::string_view path) const {
  const std::vector<std::string> names = folders::names_of(path);
  return is_negated_ != std::ranges::any_of(patterns_, [&](const folders::Pattern& pattern) {
           return pattern.matches(names, false);
         });
}

}  // namespace hutch::api
