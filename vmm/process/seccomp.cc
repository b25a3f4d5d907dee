#include "vmm/process/seccomp.h"

#include <linux/seccomp.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/fail.h"

namespace hutch::vmm {

void apply_allow_list() {
  const sock_fprog program{
      .len = static_cast<uint16_t>(allow_list().size()),
      .filter = const_cast<sock_filter*>(allow_list().data()),
  };
  const int all_threads = SECCOMP_FILTER_FLAG_TSYNC | SECCOMP_FILTER_FLAG_TSYNC_ESRCH;
  check(::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, all_threads, &program),
        "filter the monitor's system calls");
}

}  // namespace hutch::vmm
