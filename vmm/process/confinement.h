#pragma once

namespace hutch::vmm {

// Shuts this process, which must have one thread, into namespaces of its own with an empty root,
// and drops every privilege for good. From then on it has only its descriptors.
//
// A process cannot move itself into a PID namespace, so the launcher starts it in one, and as root
// of a new user namespace unless it is root already. In that case `take_own_user` is set.
void confine(bool take_own_user);

}  // namespace hutch::vmm
