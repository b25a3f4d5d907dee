#include "base/privileges.h"

#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/fail.h"

namespace hutch {

bool has_capabilities(std::initializer_list<int> capabilities) {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
  check(::syscall(SYS_capget, &header, sets.data()), "read this process's capabilities");
  return std::ranges::all_of(capabilities, [&](int capability) {
    return (sets.at(CAP_TO_INDEX(capability)).effective & CAP_TO_MASK(capability)) != 0;
  });
}

void raise_limit(int resource) {
  rlimit limit{};
  check(::getrlimit(resource, &limit), "read a resource limit");
  limit.rlim_cur = limit.rlim_max;
  check(::setrlimit(resource, &limit), "raise a resource limit");
}

size_t descriptor_limit() {
  return check(::sysconf(_SC_OPEN_MAX), "read the limit on open files");
}

}  // namespace hutch
