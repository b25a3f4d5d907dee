#include "service/host/restore.h"

#include <unistd.h>

#include "base/io.h"
#include "cli/commands.h"
#include "hutch/home.h"
#include "sandbox/prerequisites.h"
#include "service/emulator/service.h"
#include "service/host/local_service.h"

namespace hutch::cli {

int restore(CommandLine& line) {
  std::string name;
  bool emulated = false;
  bool unconfined = false;
  line.argument("FILE", name, "A tar that `hutch backup` wrote, or - for the standard input");
  line.flag("--emulated", emulated,
            "Restore for an emulated host, as is done where there is no hardware virtualization");
  line.flag("--unconfined", unconfined, "Do not confine that emulated host");
  line.parse();

  const Fd archive = name == "-" ? duplicate(STDIN_FILENO) : open_file(name, O_RDONLY);
  const Path home = std::filesystem::absolute(default_home_path());
  const host::ServiceLock lock(home, host::service_socket(home));
  if (emulated || !has_hardware_virtualization()) {
    return emulator::restore_emulated(home, archive.get(), unconfined);
  }
  host::restore_backup(home, archive.get());
  return 0;
}

}  // namespace hutch::cli
