#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/file.h"
#include "sandbox/store/store.h"

namespace hutch {

// The files of one sandbox. They alone tell a new owner what state it is in:
//
//   no scratch file for the manifest's generation   paused
//   that file, and a monitor that answers           running
//   that file alone                                 crashed
class RunFolder {
 public:
  explicit RunFolder(Path path) : path_(std::move(path)) {}

  const Path& path() const { return path_; }
  Path manifest() const { return path_ / kManifestName; }
  Path control_socket() const { return path_ / "control.sock"; }
  Path vsock_socket() const { return path_ / "vsock.sock"; }
  Path monitor_log() const { return path_ / "monitor.log"; }

  Path scratch(uint64_t generation) const {
    return path_ / ("scratch-" + std::to_string(generation));
  }

  // The scratch file of a start that is not complete, and so has served no call yet.
  Path starting_scratch() const { return path_ / "scratch-starting"; }

  // Deletes the files of runs that are over: all but the manifest, or, for a sandbox that is
  // running in that generation, the other scratch files.
  void tidy(std::optional<uint64_t> running_generation) const;

 private:
  Path path_;
};

}  // namespace hutch
