#include "cli/site_flags.h"

#include <fcntl.h>

#include "base/file.h"
#include "service/fleet/tenant.h"

namespace hutch::cli {

SiteFlags::SiteFlags(CommandLine& line) {
  line.option("--name-server", "ADDRESS", name_servers,
              "Resolve sandboxes' names here (as resolv.conf says)");
  line.option("--close", "RANGE", closed,
              "Let no sandbox's rule open these addresses; may be repeated");
  line.option("--open", "RANGE", open,
              "Let tenants' rules open these closed addresses; may be repeated");
  line.option("--secrets-key", "FILE", secrets_key,
              "32 random bytes to encrypt secrets with (network/key in HUTCH_HOME)");
}

network::Site SiteFlags::site() const {
  if (secrets_key) {
    // Throws if the file is missing. Otherwise a mistyped path would get a new key made there.
    open_file(*secrets_key, O_RDONLY);
  }
  return {.key_file = secrets_key.value_or(""),
          .name_servers = name_servers,
          .closed = closed,
          .administrator = Tenant::administrator().name,
          .open = open};
}

}  // namespace hutch::cli
