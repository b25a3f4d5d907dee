#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/file.h"
#include "hutch/sandbox_types.h"

namespace hutch {

// An immutable file in the store: a layer, an image or a machine's state.
struct StoredFile {
  std::string name;
  std::string hash;
  // While these two still match, a file in the page cache is taken to be whole without hashing it.
  uint64_t size = 0;
  int64_t changed_ns = 0;
  // Part of a template, which many sandboxes share. It is never merged, nor counted as theirs.
  bool shared = false;
  // A layer of the snapshot or the parent that the sandbox began as.
  bool inherited = false;
};

struct AttachedVolume {
  uint32_t slot = 0;
  VolumeMount mount;
  // The volume's modification time when the machine was saved. If it differs now, what the guest
  // remembers of the volume is stale.
  int64_t changed_ns = 0;

  bool operator==(const AttachedVolume&) const = default;
};

// The saved state from which a guest can be restored.
struct SavedMachine {
  StoredFile state;
  std::vector<StoredFile> memory;
  // The pages that its template needed first after a restore.
  std::optional<StoredFile> working_set;
  // Those, and the others that this guest has needed for its first call after a restore.
  std::optional<StoredFile> own_working_set;
  // What the guest has mounted.
  std::vector<AttachedVolume> volumes;

  bool is_template() const { return state.shared; }
};

// What the library's user knows a sandbox by. The service keeps its own in its database.
struct SandboxIdentity {
  std::string name;
  Labels labels;
  bool is_ephemeral = false;

  bool operator==(const SandboxIdentity&) const = default;
};

// Describes a template, a snapshot or a sandbox. All three are the same thing: stacks of layers.
struct Manifest {
  Shape shape;
  StoredFile image;
  // The files that follow `image` in the guest's device, and that other images may have too.
  std::vector<StoredFile> image_layers = {};
  std::vector<StoredFile> disk;
  // Without a saved machine, the disk can only be booted.
  std::optional<SavedMachine> machine;
  // In a cluster, the CPU class of the nodes that can restore `machine`.
  std::string cpu_class;

  // In a snapshot: whether `network` records the settings of the snapshot's sandbox. Snapshots of
  // version 0.1.0 did not record them.
  bool records_network = false;

  // Not stored: the snapshot that this manifest was read from, if any.
  std::string snapshot_id;

  // The rest is for a sandbox alone.

  // Counts the changes of its layers' contents, and names the scratch file that lies over them.
  uint64_t generation = 0;
  // Whether `machine` was saved by this sandbox, and not by its template, snapshot or parent.
  bool saved_by_itself = false;
  std::vector<AttachedVolume> volumes;
  std::map<std::string, std::string> environment;
  // With its WireGuard file encrypted. An unplugged sandbox has none.
  std::optional<network::Settings> network;
  SandboxIdentity identity = {};
  // As in SandboxOptions.
  std::string user = {};
  bool runs_entrypoint = false;
  // Its SandboxOptions::image_scope.
  std::string scope = {};

  // Whether the image is from the ImageCatalog, whose files are named by their SHA-256.
  bool has_catalog_image() const { return image.name.size() == 64; }
  std::vector<StoredFile*> files();
  // The size of the image with its layers.
  uint64_t image_bytes() const;
  void mark_layers_inherited();
  // The size of the files that are not shared.
  uint64_t own_bytes() const;
  // The same layers, with nothing that belongs to a sandbox.
  Manifest layers_only() const;
};

std::string format_manifest(const Manifest& manifest);
// Throws kSnapshotDamaged, naming `origin`.
Manifest parse_manifest(std::string_view contents, const std::string& origin);

// Throws kFileNotFound, or kSnapshotDamaged naming the file.
Manifest read_manifest(const Path& path);
void write_manifest(const Path& path, const Manifest& manifest, Durability durability);

}  // namespace hutch
