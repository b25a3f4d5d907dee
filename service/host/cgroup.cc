#include "service/host/cgroup.h"

#include <sys/xattr.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/fail.h"
#include "base/text.h"
#include "sandbox/store/hash.h"

namespace hutch::host {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kMount = "/sys/fs/cgroup";
constexpr const char* kControllers = "+cpu +memory +pids";

// A cgroup that gives controllers to its children can hold no process itself: see
// "No Internal Process Constraint" in Linux's Documentation/admin-guide/cgroup-v2.rst.
constexpr const char* kServiceLeaf = "service";

Path own_cgroup() {
  const std::string lines = read_file("/proc/self/cgroup");
  for (const std::string_view line : split(lines, '\n')) {
    if (line.starts_with("0::")) {
      return fmt::format("{}{}", kMount, line.substr(3));
    }
  }
  return {};
}

// systemd marks what it has delegated: https://systemd.io/CGROUP_DELEGATION.
bool is_marked_delegated(const Path& cgroup) {
  return std::ranges::any_of(
      std::array{"user.delegate", "trusted.delegate"}, [&](const char* name) {
        char value = 0;
        return ::getxattr(cgroup.c_str(), name, &value, 1) == 1 && value == '1';
      });
}

void require_controllers(const Path& cgroup) {
  check(::access((cgroup / "cgroup.subtree_control").c_str(), W_OK), "use {} as a cgroup",
        cgroup.native());
  const std::string text = read_file(cgroup / "cgroup.controllers");
  const std::vector<std::string_view> present = split(text, ' ');
  for (const std::string_view wanted : split(kControllers, '+')) {
    if (std::ranges::find(present, wanted) == present.end()) {
      fail(ErrorCode::kUnsupported, "the cgroup {} has no {} controller", cgroup.native(), wanted);
    }
  }
}

}  // namespace

std::optional<Path> find_delegated_cgroup() {
  const char* const chosen = std::getenv("HUTCH_CGROUP");
  Path cgroup = chosen == nullptr ? "" : chosen;
  if (cgroup.empty()) {
    cgroup = own_cgroup();
    if (cgroup.filename() == kServiceLeaf) {
      cgroup = cgroup.parent_path();
    }
    if (!is_marked_delegated(cgroup)) {
      return std::nullopt;
    }
  }
  require_controllers(cgroup);
  return cgroup;
}

MonitorCgroup::MonitorCgroup(const Path& delegated, const Path& home)
    : path_(delegated / ("hutch-" + hash_of(home.native()))) {
  std::error_code no_cgroup;
  const bool is_root = !fs::exists(delegated / "cgroup.type");
  if (!is_root && fs::equivalent(own_cgroup(), delegated, no_cgroup)) {
    make_private_directories(delegated / kServiceLeaf);
    write_file(delegated / kServiceLeaf / "cgroup.procs", "0");
  }
  write_file(delegated / "cgroup.subtree_control", kControllers);
  make_private_directories(path_);
  write_file(path_ / "cgroup.subtree_control", kControllers);
  remove_empty_children();
}

MonitorCgroup::~MonitorCgroup() {
  remove_empty_children();
  ::rmdir(path_.c_str());
}

// Removes the cgroups of monitors that ended while no service was running. rmdir() refuses the
// rest.
void MonitorCgroup::remove_empty_children() const {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(path_, ignored)) {
    ::rmdir(entry.path().c_str());
  }
}

}  // namespace hutch::host
