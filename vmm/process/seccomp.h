#pragma once

#include <linux/filter.h>

#include <span>

namespace hutch::vmm {

// The program that the build makes from allow_list.cc.
std::span<const sock_filter> allow_list();

// From now on, any other system call, in any thread, kills the process.
void apply_allow_list();

}  // namespace hutch::vmm
