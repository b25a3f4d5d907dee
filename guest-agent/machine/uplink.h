#pragma once

#include <string>

#include "guest-agent/protocol/machine_types.h"
#include "hutch/fd.h"

namespace hutch::agent {

// The guest's end of its link to the gateway. It is the same in every sandbox, so it is set up once
// for a template, and a create has nothing to do.
class Uplink {
 public:
  Uplink();

  // Without its routes, a guest that has no gateway fails at once, and not after a timeout.
  void set_plugged(bool plugged);

  // Gives up the addresses that every sandbox has, for ones of its own.
  void join(const SharedLink& link);
  // For after a restore. A program that is waiting to read would never learn that they are gone.
  void abort_connections();

 private:
  Fd ipv4_;
  Fd ipv6_;
  bool is_plugged_ = false;
  std::optional<SharedLink> joined_;
  // As of the last abort.
  std::string packets_received_ = "0\n";
};

}  // namespace hutch::agent
