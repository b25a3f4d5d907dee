#pragma once

#include <linux/capability.h>

#include <cstddef>
#include <initializer_list>

namespace hutch {

// Whether this thread has all of `capabilities`, such as CAP_SYS_ADMIN, in its own user namespace.
// Being root does not tell: root in a container has only a few.
bool has_capabilities(std::initializer_list<int> capabilities);

// Raises a soft limit, such as RLIMIT_NOFILE, to the hard one.
void raise_limit(int resource);

// How many descriptors this process may have.
size_t descriptor_limit();

}  // namespace hutch
