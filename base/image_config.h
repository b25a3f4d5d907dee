#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace hutch {

// What the agent needs of an OCI image's configuration. It is in the image's device and not among
// its files, which therefore stay as their maker left them.
struct ImageConfig {
  // As in Command::user. Empty means root.
  std::string user;
  // Absolute.
  std::string working_folder = "/";
  // KEY=VALUE entries.
  std::vector<std::string> environment;
  // Entrypoint and then Cmd.
  std::vector<std::string> command;
  // Absolute.
  std::vector<std::string> volumes;

  static void fields(auto& self, auto& codec) {
    codec(self.user, self.working_folder, self.environment, self.command, self.volumes);
  }
};

inline constexpr uint32_t kMaxImageConfigSize = 1 << 20;

// For the start of the device, which EROFS leaves unused: says where the encoded ImageConfig is.
std::string image_config_header(uint64_t offset, uint32_t size);

// Nothing if the image was not made from an OCI image.
std::optional<ImageConfig> read_image_config(int device);

}  // namespace hutch
