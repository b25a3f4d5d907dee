#pragma once

namespace hutch::vmm {

// Shuts this process, which must have one thread, into namespaces of its own with an empty root,
// and drops every privilege for good. From then on it has only its descriptors.
//
// A process cannot move itself into a PID namespace, so the launcher starts the monitor in one. A
// launcher that is not root also makes the monitor root of a new user namespace. One that is root
// sets `take_own_user` instead, and the monitor changes to a user id that no other process has.
void confine(bool take_own_user);

}  // namespace hutch::vmm
