#pragma once

#include <memory>
#include <stop_token>
#include <string>

#include "hutch/fd.h"
#include "network/policy/denial_log.h"
#include "network/profile.h"
#include "network/replies/pending_replies.h"
#include "network/secrets/authority.h"
#include "network/secrets/secret_store.h"

namespace hutch::network {

// A guest's TLS connection to a host that one of its secrets is for. No byte has been consumed from
// either socket yet.
struct Interception {
  Fd guest;
  Fd server;
  // From SNI. The server must prove that it has this name.
  std::string name;
  Endpoint endpoint;
  std::shared_ptr<const Profile> profile;
  std::shared_ptr<DenialLog> denials;
  std::shared_ptr<PendingReply> reply;
  // Fires once the guest will send nothing more.
  std::stop_token half_closed = {};
};

// Terminates the guest's TLS, opens TLS to the server, and passes requests on with their
// placeholders replaced by secrets. Returns when the connection has ended, or on `stop`.
void serve_interception(Interception interception, const SecretStore& store, Authority& authority,
                        const std::stop_token& stop);

}  // namespace hutch::network
