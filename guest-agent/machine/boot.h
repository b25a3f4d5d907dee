#pragma once

#include <optional>
#include <string>

#include "base/image_config.h"
#include "guest-agent/machine/disk.h"
#include "guest-agent/users.h"

namespace hutch::agent {

// What the boot leaves to the agent.
struct Boot {
  Disk root_disk;
  // Only an OCI image has one.
  std::optional<ImageConfig> image;
  // The root certificates of the host, in PEM.
  std::string host_roots;
};

// Leaves the initramfs for the image under its overlay, and mounts what programs expect.
Boot mount_root();

// Brings up loopback, and sets limits and kernel settings.
void configure_kernel();

// Adds the ordinary user and /workspace to an image that lacks them, and is no OCI image.
void add_user_and_workspace(Users& users);

}  // namespace hutch::agent
