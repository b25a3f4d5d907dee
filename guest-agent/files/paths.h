#pragma once

#include <sys/stat.h>

#include <string>
#include <string_view>

#include "base/file.h"
#include "hutch/file_types.h"

namespace hutch::agent {

inline constexpr const char* kWorkspace = "/workspace";

// An absolute path with no "." parts. ".." is left to the kernel, since it may follow a link.
// Throws for text that can be no path.
Path resolve(const Path& workspace, std::string_view path);

// Throws "cannot VERB PATH: REASON".
[[noreturn]] void fail_on(int error_number, std::string_view verb, const Path& path);

// Passes on the result of a system call, or calls fail_on() if it is negative.
int check_on(int result, std::string_view verb, const Path& path);

// With any missing parents.
void make_directories(const Path& path);

// A fresh name in the same folder, for what is to replace `path`.
Path draft_beside(const Path& path);

// Renames a draft into place, or removes it and throws.
void move_draft(const Path& draft, const Path& path);

// Leaves out a link's target.
FileInfo describe(std::string path, const struct stat& status);

// Empty if it is no link.
std::string read_link(int directory, const char* name);

}  // namespace hutch::agent
