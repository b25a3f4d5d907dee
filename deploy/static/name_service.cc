// Linked into the static programs alone. Without it, glibc would load the modules that the host's
// nsswitch.conf names, and with them a second C library of another version.

#include <nss.h>

#include <initializer_list>

namespace {

[[gnu::constructor]] void use_built_in_name_services() {
  ::__nss_configure_lookup("hosts", "files dns");
  for (const char* database : {"group", "passwd", "services"}) {
    ::__nss_configure_lookup(database, "files");
  }
}

}  // namespace
