// A password-less `sudo COMMAND...`, which busybox lacks. As in the default image, it is for
// the ordinary user and root.

#include <errno.h>
#include <grp.h>
#include <stdio.h>
#include <unistd.h>

static const uid_t kOrdinaryUser = 1000;

int main(int argc, char** argv) {
  if (argc < 2 || argv[1][0] == '-') {
    fputs("usage: sudo COMMAND...\n", stderr);
    return 1;
  }
  if (getuid() != kOrdinaryUser && getuid() != 0) {
    fputs("sudo: only `user` may run commands as root\n", stderr);
    return 1;
  }
  if (setgroups(0, NULL) != 0 || setgid(0) != 0 || setuid(0) != 0) {
    perror("sudo");
    return 1;
  }
  execvp(argv[1], argv + 1);
  const int status = errno == ENOENT ? 127 : 126;
  perror(argv[1]);
  return status;
}
