#include "api/e2b/front_end.h"

#include "api/e2b/errors.h"
#include "api/e2b/gate.h"
#include "api/service.h"
#include "base/privileges.h"
#include "service/fleet/descriptors.h"

namespace hutch::api::e2b {

FrontEnd::FrontEnd(Service& service, Options options)
    : options_(std::move(options)),
      marker_(service.fleet().home().options().path / "e2b.on"),
      is_on_(!options_.is_on_demand || file_exists(marker_)),
      builds_(service.fleet()),
      server_(listeners(service), {.max_waiting = DescriptorBudget(descriptor_limit()).waiting_e2b,
                                   .refuser =
                                       [&service](const std::exception& exception) {
                                         return plain_error(service.to_client_error(exception));
                                       },
                                   .on_overload = [&service] { service.fleet().note_outage(); }}) {}

std::vector<http::Listener> FrontEnd::listeners(Service& service) {
  std::vector<http::Listener> listeners;
  listeners.push_back({std::move(options_.socket), Gate(service, *this), options_.tls});
  return listeners;
}

void FrontEnd::turn_on() {
  if (!is_on_) {
    replace_file(marker_, "", Durability::kSynced);
    is_on_ = true;
  }
}

}  // namespace hutch::api::e2b
