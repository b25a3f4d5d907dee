#include "guest-agent/machine/machine_id.h"

#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "base/io.h"
#include "base/random.h"

namespace hutch::agent {
namespace {

constexpr std::array kFiles{"/etc/machine-id", "/var/lib/dbus/machine-id"};
constexpr off_t kDigits = 32;

}  // namespace

bool has_own_machine_id(const Disk& root_disk) {
  return std::ranges::any_of(kFiles, [&](const char* file) {
    const std::string upper = std::string("upper") + file;
    return ::faccessat(root_disk.root(), upper.c_str(), F_OK, AT_SYMLINK_NOFOLLOW) == 0;
  });
}

void renew_machine_id() {
  const std::string id = random_id(kDigits / 2);
  for (const char* file : kFiles) {
    struct stat status{};
    if (::stat(file, &status) == 0 && S_ISREG(status.st_mode) &&
        (status.st_size == kDigits || status.st_size == kDigits + 1)) {
      // In place, so that a crash leaves one id or the other.
      write_at(open_file(file, O_WRONLY).get(), 0, to_bytes(id));
    }
  }
}

}  // namespace hutch::agent
