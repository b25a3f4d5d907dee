#pragma once

#include "guest-agent/machine/disk.h"
#include "guest-agent/users.h"

namespace hutch::agent {

// Leaves the initramfs for the image under its overlay, and mounts what programs expect.
// Returns the root disk.
Disk mount_root();

// Brings up loopback, and sets limits and kernel settings.
void configure_kernel();

// Adds the ordinary user and /workspace to an image that lacks them.
void add_user_and_workspace(Users& users);

}  // namespace hutch::agent
