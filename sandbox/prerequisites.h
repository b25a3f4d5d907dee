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
// Checks by starting a real monitor, which confines itself.
void require_namespaces(const Assets& assets);
void require_seccomp();

// Runs each of the checks above that monitors with these options depend on.
void require_prerequisites(const HomeOptions& options);

// Makes the folder if it is missing. Refuses the home of another user, which root could reach
// through sudo, because that user could not read the files that this process wrote there.
void make_home_folder(const Path& home);

}  // namespace hutch
