#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/file.h"
#include "sandbox/store/manifest.h"

namespace hutch {

// The files of one sandbox. They alone tell a new supervisor what state it is in:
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
  // What the guest wrote to its console in earlier runs, if anything.
  Path console_log() const { return path_ / "console.log"; }

  // The manifest is always synced before it gets this name.
  Path manifest() const { return path_ / "manifest"; }
  // The manifest of a new sandbox until it has been synced, which a create does not wait for.
  Path first_manifest() const { return path_ / "manifest.first"; }
  Path manifest_to_read() const;
  // Returns nothing if the folder has neither manifest.
  std::optional<std::string> read_manifest_text() const;
  Manifest read_manifest() const;
  // Makes a new sandbox durable. It is safe while another thread or process commits.
  void sync_first_manifest() const;

  // Exists from just before the manifest is replaced until the replacement is durable.
  Path commit_marker() const { return path_ / "committing"; }
  // Makes the last commit durable, if commit_marker() says that it is not.
  void sync_commit() const;

  Path scratch(uint64_t generation) const {
    return path_ / ("scratch-" + std::to_string(generation));
  }
  // A save that the guest does not wait for seals the scratch file, and the guest goes on with the
  // next of these. They are numbered from 0, which is scratch().
  Path later_scratch(uint64_t generation, size_t number) const {
    return scratch(generation).native() + (number == 0 ? "" : "." + std::to_string(number));
  }
  // Those that exist, from the oldest on.
  std::vector<Path> scratches(uint64_t generation) const;
  // Stands in for the manifest of a fork's copy, until the layers that it starts from are durable.
  Path copy_marker() const { return path_ / "forking"; }
  // Says, without a look into the manifest, that the sandbox is ephemeral.
  Path ephemeral_marker() const { return path_ / "ephemeral"; }
  // A fleet's sandbox has this from its making until a caller can reach it. A power cut may bring
  // back a marker that was deleted, so the name is this boot's own.
  Path unclaimed_marker() const;

  // Exists until a start is complete, so a guest with this marker has served no call. A failed
  // start leaves the marker behind.
  Path start_marker(uint64_t generation) const {
    return scratch(generation).native() + "-starting";
  }
  static bool is_start_marker(const Path& file) { return file.native().ends_with("-starting"); }
  bool has_start_marker() const;
  // The scratch files of all generations, and the start markers, which are empty.
  std::vector<Path> scratch_files() const;

  // Deletes the files of runs that are over. With `running_generation`, those are the scratch files
  // of other generations. Without it, they are all but the manifest, console_log() and
  // ephemeral_marker(). What cannot be deleted safely is left.
  void tidy(std::optional<uint64_t> running_generation) const;

 private:
  Path path_;
};

void make_marker(const Path& path);

// A manifest of a later format does not count as damaged.
bool is_damaged_manifest(std::string_view text);

}  // namespace hutch
