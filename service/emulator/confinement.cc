#include "service/emulator/confinement.h"

#include <linux/capability.h>
#include <linux/landlock.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <array>
#include <csignal>

#include "base/child.h"
#include "base/fail.h"
#include "service/emulator/system_calls.h"

namespace hutch::emulator {
namespace {

// Every access right of Landlock ABI 1. The seccomp filter denies what later ABIs added rights for.
constexpr uint64_t kEveryAccess = (LANDLOCK_ACCESS_FS_MAKE_SYM << 1) - 1;
constexpr uint64_t kRead = LANDLOCK_ACCESS_FS_READ_FILE;

void allow(int ruleset, const Path& path, uint64_t access) {
  const Fd place = open_file(path, O_PATH);
  const landlock_path_beneath_attr rule{.allowed_access = access, .parent_fd = place.get()};
  check(::syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0),
        "give the emulator {}", path.native());
}

void restrict_files(const Confinement& confinement, const Path& program) {
  const landlock_ruleset_attr handled{.handled_access_fs = kEveryAccess};
  const Fd ruleset(static_cast<int>(check(
      ::syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0), "make Landlock rules")));
  for (const Path& path : confinement.readable) {
    const bool is_folder = std::filesystem::is_directory(path);
    allow(ruleset.get(), path, is_folder ? kRead | LANDLOCK_ACCESS_FS_READ_DIR : kRead);
  }
  for (const Path& file : confinement.writable) {
    allow(ruleset.get(), file, kRead | LANDLOCK_ACCESS_FS_WRITE_FILE);
  }
  allow(ruleset.get(), program, kRead | LANDLOCK_ACCESS_FS_EXECUTE);
  check(::syscall(SYS_landlock_restrict_self, ruleset.get(), 0), "apply the Landlock rules");
}

// Root keeps CAP_DAC_READ_SEARCH, to read shares that belong to another user. Landlock still limits
// which files that reaches.
void drop_capabilities() {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
  check(::syscall(SYS_capget, &header, sets.data()), "read the capabilities");
  const uint32_t kept = sets[0].permitted & CAP_TO_MASK(CAP_DAC_READ_SEARCH);
  sets = {{{.effective = kept, .permitted = kept}}};
  check(::syscall(SYS_capset, &header, sets.data()), "drop the capabilities");
}

}  // namespace

void require_landlock() {
  if (::syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION) < 0) {
    fail_on_host("the emulator cannot be confined, since this kernel gives no Landlock",
                 "Use Linux 5.13 or later with `landlock` in its lsm= list, or for code that you "
                 "trust, `hutch serve --emulated --unconfined`");
  }
}

void exec_confined(const Confinement& confinement, const std::vector<std::string>& command) {
  // Without this, root would get its capabilities back at the exec.
  check(::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "give up new privileges");
  // So that a limit on the size of files fails a write, as a full disk does.
  std::signal(SIGXFSZ, SIG_IGN);
  restrict_files(confinement, command.at(0));
  drop_capabilities();
  const std::vector<char*> arguments = to_pointers(command);
  const std::array<char*, 1> no_environment{};
  filter_system_calls(confinement.network);
  ::execve(arguments.front(), arguments.data(), no_environment.data());
  fail_errno(errno, "run " + command.front());
}

}  // namespace hutch::emulator
