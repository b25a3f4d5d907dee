#pragma once

#include "base/file.h"
#include "hutch/home.h"

// What a host must have to run sandboxes. Each function throws through fail_on_host(), so a create
// and `hutch doctor` give the same cause and remedy.

namespace hutch {

// Whether the CPU has VT-x or AMD-V. Without them /dev/kvm may exist, but cannot run Linux.
bool has_hardware_virtualization();

// Whether the host's kernel is this release, such as "6.1", or a later one.
bool is_kernel_at_least(const char* release);
std::string kernel_release();

void require_kvm();
void require_recent_kernel();
// Has a real monitor confine itself.
void require_namespaces(const Assets& assets);
void require_seccomp();

// All of those that monitors with these options need.
void require_prerequisites(const HomeOptions& options);

// Makes the folder if it is missing. It refuses another user's, as root could use through sudo:
// that user could not read what this process wrote there.
void make_home_folder(const Path& home);

}  // namespace hutch
