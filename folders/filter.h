#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "folders/piece.h"

namespace hutch::folders {

// A line of a .gitignore: see gitignore(5).
class Pattern {
 public:
  // `depth` is how many leading names of a path are those of the folder that has the line.
  explicit Pattern(std::string_view line, size_t depth = 0);

  bool is_exception() const { return is_exception_; }
  bool matches(std::span<const std::string> names, bool is_directory) const;

 private:
  std::vector<std::string> parts_;
  size_t depth_;
  bool is_exception_ = false;
  bool wants_directory_ = false;
};

std::vector<std::string> names_of(std::string_view path);

// Says what a Selection leaves out, during a walk that is depth first. It is not asked about what
// lies in a folder that it has left out.
class Filter {
 public:
  // With `gitignore`, this reads the rules of the repository that `root` is in, from its top down.
  Filter(const Selection& selection, const Path& root);

  // Takes up the folder's .gitignore, until the matching leave().
  void enter(int folder, std::string_view path);
  void leave();

  bool leaves_out(std::string_view path, bool is_directory) const;

 private:
  void read_rules(int folder, const Path& name, size_t depth);

  bool reads_gitignore_;
  std::vector<Pattern> excluded_;
  // The names from the top of the repository to the root.
  std::vector<std::string> above_;
  std::vector<Pattern> ignored_;
  // The size of `ignored_` before each enter().
  std::vector<size_t> marks_;
};

}  // namespace hutch::folders
