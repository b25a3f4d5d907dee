#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// What the supervisor tells the agent about its machine. The library and the wire use the same
// types.

namespace hutch {

// In the initramfs: the host's root certificates, for an image that has none.
inline constexpr const char* kHostRootsFile = "/roots.pem";

// The guest's place on a network that it shares with others, where there is no gateway of Hutch's.
struct SharedLink {
  // Six bytes.
  std::string mac;
  // IPv4 addresses, as text.
  std::string address;
  uint8_t prefix_length = 0;
  // May be empty.
  std::string router;
  std::vector<std::string> name_servers;

  bool operator==(const SharedLink&) const = default;
  static void fields(auto& self, auto& codec) {
    codec(self.mac, self.address, self.prefix_length, self.router, self.name_servers);
  }
};

struct VolumeSize {
  uint32_t slot = 0;
  uint64_t bytes = 0;

  static void fields(auto& self, auto& codec) { codec(self.slot, self.bytes); }
};

// What the host sets in a guest after each boot or restore, before any command.
struct GuestSetup {
  // Up to 64 letters, digits, '-' and '.'. Empty keeps the name.
  std::string host_name;

  // KEY=VALUE entries for all later commands. They replace those of the last set-up.
  std::vector<std::string> environment;

  // The root disk's size in bytes. If it has grown, so does the file system. 0 leaves it alone.
  uint64_t disk_size = 0;

  // For a fork or a rollback: the calls that were in flight at the snapshot will not be resumed,
  // so uploads are dropped and no process waits for its reader.
  bool drops_old_calls = false;

  // There is no gateway at the other end of the network link.
  bool unplugged = false;

  // The connections that were open at the snapshot are gone.
  bool new_link = false;

  // PEM certificates to trust beside the image's. They replace those of the last set-up.
  std::string trusted_roots;
  // Only with `unplugged`: the network that the guest joins in place of the gateway.
  std::optional<SharedLink> shared_link;

  // These two are new in version 4, and Prepare appends them to its fields.

  // Whom commands and files belong to unless they name a user. Empty for the image's choice.
  std::string user = {};
  // Starts the image's own command, unless that has been done since the boot.
  bool runs_entrypoint = false;

  // New in version 6, and appended too. Of the writable volumes that stay mounted: as `disk_size`.
  std::vector<VolumeSize> volume_sizes = {};

  static void fields(auto& self, auto& codec) {
    codec(self.host_name, self.environment, self.disk_size, self.drops_old_calls, self.unplugged,
          self.new_link, self.trusted_roots, self.shared_link);
  }
};

// A volume to mount, and where.
struct SlotMount {
  // The machine's virtio-mmio slot, counted from the image's.
  uint32_t slot = 0;

  // Absolute. Missing folders are made.
  std::string path;

  // A read-only mount fails if the volume's journal needs a replay.
  bool read_only = false;

  static void fields(auto& self, auto& codec) { codec(self.slot, self.path, self.read_only); }
};

}  // namespace hutch
