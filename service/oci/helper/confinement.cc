#include "service/oci/helper/confinement.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <algorithm>

#include "base/fail.h"
#include "base/size.h"
#include "base/system_call_filter.h"

namespace hutch::oci {

void confine_to_descriptors() {
  rlimit memory{};
  check(::getrlimit(RLIMIT_DATA, &memory), "read the limit on memory");
  memory.rlim_cur = std::min<rlim_t>(memory.rlim_cur, 4 * kGiB);
  check(::setrlimit(RLIMIT_DATA, &memory), "limit memory");
  check(::prctl(PR_SET_DUMPABLE, 0, 0, 0, 0), "turn off core dumps");
  check(::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "give up new privileges");

  SystemCallFilter filter;
  for (const int call : {SYS_read, SYS_pread64, SYS_write, SYS_lseek, SYS_close, SYS_brk, SYS_mmap,
                         SYS_mremap, SYS_munmap, SYS_futex, SYS_exit_group}) {
    filter.answer(call, SECCOMP_RET_ALLOW);
  }
  filter.apply();
}

}  // namespace hutch::oci
