#include "folders/filter.h"

#include <fnmatch.h>

#include <algorithm>
#include <ranges>

#include "base/fail.h"
#include "base/io.h"
#include "base/text.h"

namespace hutch::folders {
namespace {

constexpr size_t kMaxRulesSize = kMiB;

// The last pattern that matches decides.
bool is_named(const std::vector<Pattern>& patterns, std::span<const std::string> names,
              bool is_directory) {
  const auto last = std::find_if(patterns.rbegin(), patterns.rend(), [&](const Pattern& pattern) {
    return pattern.matches(names, is_directory);
  });
  return last != patterns.rend() && !last->is_exception();
}

}  // namespace

std::vector<std::string> names_of(std::string_view path) {
  std::vector<std::string> names;
  for (size_t begin = 0; begin < path.size();) {
    const size_t end = std::min(path.find('/', begin), path.size());
    if (end > begin) {
      names.emplace_back(path.substr(begin, end - begin));
    }
    begin = end + 1;
  }
  return names;
}

Pattern::Pattern(std::string_view line, size_t depth) : depth_(depth) {
  line.remove_suffix(line.ends_with('\r') ? 1 : 0);
  while (line.ends_with(' ') && !line.ends_with("\\ ")) {
    line.remove_suffix(1);
  }
  is_exception_ = line.starts_with('!');
  line.remove_prefix(is_exception_ ? 1 : 0);
  wants_directory_ = line.ends_with('/');
  line.remove_suffix(wants_directory_ ? 1 : 0);
  parts_ = names_of(line);
  if (!parts_.empty() && line.find('/') == std::string_view::npos) {
    parts_.insert(parts_.begin(), "**");
  }
  // At the end, "**" stands for at least one name.
  if (!parts_.empty() && parts_.back() == "**") {
    parts_.emplace_back("*");
  }
}

// "**" is to names what "*" is to letters, so only the latest one is ever tried again.
bool Pattern::matches(std::span<const std::string> names, bool is_directory) const {
  const auto fits = [&](size_t part, size_t name) {
    return ::fnmatch(parts_[part].c_str(), names[name].c_str(), 0) == 0;
  };
  if (parts_.empty() || names.size() <= depth_ || (wants_directory_ && !is_directory) ||
      !fits(parts_.size() - 1, names.size() - 1)) {
    return false;
  }
  size_t part = 0;
  size_t name = depth_;
  std::optional<std::pair<size_t, size_t>> retry;
  while (name < names.size()) {
    if (part < parts_.size() && parts_[part] == "**") {
      retry = {++part, name};
    } else if (part < parts_.size() && fits(part, name)) {
      ++part;
      ++name;
    } else if (retry) {
      part = retry->first;
      name = ++retry->second;
    } else {
      return false;
    }
  }
  return part == parts_.size();
}

Filter::Filter(const Selection& selection, const Path& root)
    : reads_gitignore_(selection.gitignore) {
  for (const std::string_view line : selection.exclude) {
    excluded_.emplace_back(line.substr(line.starts_with("./") ? 1 : 0));
  }
  if (!reads_gitignore_) {
    return;
  }
  std::error_code missing;
  const Path real = std::filesystem::canonical(root, missing);
  for (Path top = real; top.has_relative_path(); top = top.parent_path()) {
    if (::access((top / ".git").c_str(), F_OK) == 0) {
      above_ = names_of(std::string_view(real.native()).substr(top.native().size()));
      read_rules(AT_FDCWD, top / ".git/info/exclude", 0);
      for (size_t depth = 0; depth < above_.size(); top /= above_[depth++]) {
        read_rules(AT_FDCWD, top / ".gitignore", depth);
      }
      break;
    }
  }
}

void Filter::read_rules(int folder, const Path& name, size_t depth) {
  const Fd file(::openat(folder, name.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  struct stat status{};
  if (!file || ::fstat(file.get(), &status) < 0 || !S_ISREG(status.st_mode)) {
    return;
  }
  if (static_cast<uint64_t>(status.st_size) > kMaxRulesSize) {
    fail(ErrorCode::kLimitExceeded, "a .gitignore has more than {}", format_size(kMaxRulesSize));
  }
  std::string text(status.st_size, '\0');
  read_at(file.get(), 0, to_mutable_bytes(text));
  constexpr std::string_view kByteOrderMark = "\uFEFF";
  for (size_t begin = text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0;
       begin < text.size();) {
    const size_t end = std::min(text.find('\n', begin), text.size());
    if (end > begin && text[begin] != '#') {
      ignored_.emplace_back(std::string_view(text).substr(begin, end - begin), depth);
    }
    begin = end + 1;
  }
}

void Filter::enter(int folder, std::string_view path) {
  marks_.push_back(ignored_.size());
  if (reads_gitignore_) {
    read_rules(folder, ".gitignore", above_.size() + names_of(path).size());
  }
}

void Filter::leave() {
  ignored_.erase(ignored_.begin() + static_cast<ptrdiff_t>(marks_.back()), ignored_.end());
  marks_.pop_back();
}

bool Filter::leaves_out(std::string_view path, bool is_directory) const {
  if (excluded_.empty() && ignored_.empty()) {
    return false;
  }
  std::vector<std::string> names = names_of(path);
  if (is_named(excluded_, names, is_directory)) {
    return true;
  }
  // A rule such as "logs" or "*.pack" must not damage the repository itself.
  names.insert(names.begin(), above_.begin(), above_.end());
  return std::ranges::count(names, ".git") == 0 && is_named(ignored_, names, is_directory);
}

}  // namespace hutch::folders
