#include "guest-agent/files/attributes.h"

#include <linux/limits.h>
#include <sys/xattr.h>

#include <algorithm>
#include <functional>

#include "base/fail.h"
#include "base/text.h"
#include "guest-agent/files/paths.h"

namespace hutch::agent {
namespace {

constexpr std::string_view kUserNamespace = "user.";

// For a call that gives the size that it needs when it is given none. Empty if it fails.
std::string fetch_sized(const std::function<ssize_t(char* buffer, size_t size)>& call) {
  std::string bytes(std::max<ssize_t>(call(nullptr, 0), 0), '\0');
  if (!bytes.empty()) {
    bytes.resize(std::max<ssize_t>(call(bytes.data(), bytes.size()), 0));
  }
  return bytes;
}

std::vector<std::string> user_names_in(const std::string& list) {
  std::vector<std::string> names;
  for (const char* name = list.c_str(); name < list.c_str() + list.size();) {
    const std::string_view whole = name;
    if (whole.starts_with(kUserNamespace)) {
      names.emplace_back(whole);
    }
    name += whole.size() + 1;
  }
  return names;
}

}  // namespace

std::vector<FileAttribute> read_attributes(const Path& path, bool follows_link) {
  const auto list = follows_link ? ::listxattr : ::llistxattr;
  std::vector<FileAttribute> attributes;
  size_t size = 0;
  for (std::string& name : user_names_in(fetch_sized(std::bind_front(list, path.c_str())))) {
    std::string value = fetch_sized(std::bind_front(::getxattr, path.c_str(), name.c_str()));
    size += name.size() + value.size();
    if (size > XATTR_SIZE_MAX) {
      break;
    }
    attributes.push_back({std::move(name), std::move(value)});
  }
  return attributes;
}

void replace_attributes(int file, const std::vector<FileAttribute>& attributes, const Path& path) {
  for (const std::string& name : user_names_in(fetch_sized(std::bind_front(::flistxattr, file)))) {
    ::fremovexattr(file, name.c_str());
  }
  for (const auto& [name, value] : attributes) {
    if (!name.starts_with(kUserNamespace) || name.find('\0') != std::string::npos) {
      fail(ErrorCode::kInvalidArgument, "an attribute's name begins with \"user.\", unlike {}",
           quote(name.substr(0, XATTR_NAME_MAX)));
    }
    check_on(::fsetxattr(file, name.c_str(), value.data(), value.size(), 0), "set an attribute of",
             path);
  }
}

}  // namespace hutch::agent
