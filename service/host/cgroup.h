#pragma once

#include <optional>

#include "base/file.h"

namespace hutch::host {

// The cgroup that this process may divide up: $HUTCH_CGROUP, or else its own if systemd has
// delegated that. Throws, naming the cause, if the cgroup cannot enforce limits.
std::optional<Path> find_delegated_cgroup();

// The part of a delegated cgroup in which one home's monitors get their limits.
class MonitorCgroup {
 public:
  MonitorCgroup(const Path& delegated, const Path& home);
  MonitorCgroup(const MonitorCgroup&) = delete;
  MonitorCgroup& operator=(const MonitorCgroup&) = delete;
  // Removes the cgroup, unless a monitor is still running in it.
  ~MonitorCgroup();

  const Path& path() const { return path_; }

 private:
  void remove_empty_children() const;

  Path path_;
};

}  // namespace hutch::host
