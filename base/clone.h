#pragma once

#include <linux/sched.h>

namespace hutch {

// clone3(2), which the C library lacks. The new process calls `entry` on the stack that `arguments`
// give, and must not return from it. Returns its pid, or the negated errno.
long clone_and_call(const clone_args& arguments, void (*entry)(void*), void* argument);

}  // namespace hutch
