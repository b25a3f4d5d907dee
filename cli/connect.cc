#include "cli/connect.h"

#include "cli/output.h"
#include "hutch/home.h"
#include "service/host/local_service.h"

namespace hutch::cli {

client::ServiceAddress find_service() {
  if (const auto address = client::ServiceAddress::from_environment()) {
    return *address;
  }
  return client::ServiceAddress::of_socket_with_key(
      host::ensure_local_service(default_home_path(), warn));
}

}  // namespace hutch::cli
