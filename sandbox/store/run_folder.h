#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/file.h"
#include "sandbox/store/manifest.h"

namespace hutch {

// The files of one sandbox. They alone tell a new owner what state it is in:
//
//   no scratch file for the manifest's generation   paused
//   that file, and a monitor that answers           running
//   that file alone                                 crashed
//
// SandboxFiles changes them. A template or a snapshot has such a folder too.
class RunFolder {
 public:
  explicit RunFolder(Path path) : path_(std::move(path)) {}

  const Path& path() const { return path_; }
  Path control_socket() const { return path_ / "control.sock"; }
  Path vsock_socket() const { return path_ / "vsock.sock"; }
  Path monitor_log() const { return path_ / "monitor.log"; }

  // It is synced before it gets this name.
  Path manifest() const { return path_ / "manifest"; }
  // Stands in for that while a new sandbox has not been synced, which a create does not wait for.
  Path first_manifest() const { return path_ / "manifest.first"; }
  Path manifest_to_read() const;
  // Gives nothing if there is neither.
  std::optional<std::string> read_manifest_text() const;
  Manifest read_manifest() const;
  // Makes a new sandbox durable. It is safe while another thread or process commits.
  void sync_first_manifest() const;

  // There from before the manifest is replaced until that is durable.
  Path commit_marker() const { return path_ / "committing"; }
  // Does nothing if there is no such marker.
  void sync_commit() const;

  Path scratch(uint64_t generation) const {
    return path_ / ("scratch-" + std::to_string(generation));
  }
  // There while a start is not complete, and so has served no call yet. One that fails leaves it.
  Path start_marker(uint64_t generation) const {
    return scratch(generation).native() + "-starting";
  }
  static bool is_start_marker(const Path& file) { return file.native().ends_with("-starting"); }
  bool has_start_marker() const;
  // Of all generations, with the start markers, which are empty.
  std::vector<Path> scratch_files() const;

  // Deletes the files of runs that are over: all but the manifest, or, for a sandbox that is
  // running in that generation, the other scratch files. What it cannot delete safely, it leaves.
  void tidy(std::optional<uint64_t> running_generation) const;

 private:
  Path path_;
};

// One of a later format is not.
bool is_damaged_manifest(std::string_view text);

}  // namespace hutch
