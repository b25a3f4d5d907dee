#pragma once

#include "guest-agent/machine/disk.h"

// /etc/machine-id, and D-Bus's copy of it, in an image or a sandbox that has one.

namespace hutch::agent {

// Whether the sandbox has written its own machine id over the image's.
bool has_own_machine_id(const Disk& root_disk);

// Replaces the machine id with a random one. A file that is missing or empty stays so.
void renew_machine_id();

}  // namespace hutch::agent
