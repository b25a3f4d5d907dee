#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "api/input.h"
#include "api/service.h"
#include "service/fleet/caller.h"

namespace hutch::api {

// One authorized request, as its handler sees it. A handler refuses the request by throwing.
class Call {
 public:
  Call(Service& service, http::Exchange& exchange, KeyInfo key,
       std::map<std::string_view, std::string> parameters, http::Query query, bool may_be_proxied);

  Service& service() const { return service_; }
  Fleet& fleet() const { return service_.fleet(); }
  // The fleet, for a handler that adds a sandbox or a volume. Throws under `hutch vm`.
  Fleet& fleet_to_add_to() const;
  http::Exchange& exchange() const { return exchange_; }
  const KeyInfo& key() const { return caller_.key(); }
  const Tenant& tenant() const { return key().tenant; }
  // The one tenant that a listing is about: the caller, or the `owner` that the administrator
  // gives.
  std::optional<Tenant> owner_in(const Input& input) const;
  // Adds an event about something of the caller's that is not a sandbox.
  void record_event(EventType type, EventDetails details) const;
  // Refuses a key for one sandbox, for the part of a route that would loosen that sandbox's limits.
  void require_tenant(std::string_view action) const;
  // The same, if the sandbox's lease is a strict one.
  void require_tenant_if_lease_is_strict();
  // Whether it came over the Unix socket.
  bool is_local() const { return !may_be_proxied_; }
  // Fires when the client goes away.
  const std::stop_token& stop_token() const { return exchange_.stop_token(); }

  // The path segment that matched {name} in the route's pattern.
  const std::string& parameter(std::string_view name) const { return parameters_.at(name); }
  // The tenant's sandbox that {id} names. The reference is valid until the call ends.
  ManagedSandbox& managed();
  // The same sandbox, marked as in use until the call ends, so that its lease cannot expire.
  Sandbox& sandbox();

  Input query(const FieldNames& known) const { return {query_, known}; }
  const http::Query& raw_query() const { return query_; }
  // The whole body, which is to be JSON.
  std::string json_text();
  // The body as JSON. An empty one is an empty object.
  Json json();
  Input body(const FieldNames& known) { return {json(), known}; }
  // Passes the body to `consume` as it arrives. Returns false as soon as `consume` does.
  bool stream_body(const std::function<bool(std::string_view piece)>& consume);
  void read_body(const std::function<void(std::string_view piece)>& consume);

  // Forks the sandbox that {id} names. A client that has gone will never learn the copies' ids, so
  // they are then stopped.
  std::vector<std::shared_ptr<ManagedSandbox>> fork(const ForkRequest& request);

  // For a call that may take minutes, and whose caller reads its answer. Over TCP, a reply that is
  // slow in coming begins with `status` and blank lines, so that no proxy gives up on it. An error
  // is then told by its body alone. Call this once the request has been read and checked.
  void keep_alive(int status = 200);
  void reply(const Json& body, int status = 200, http::Headers headers = {});
  void reply_empty(int status = 204);
  // Starts a streamed answer, which the handler must finish().
  http::BodyWriter& begin(std::string content_type, http::Headers headers = {});

 private:
  Service& service_;
  http::Exchange& exchange_;
  Caller caller_;
  std::shared_ptr<void> watched_;
  std::map<std::string_view, std::string> parameters_;
  http::Query query_;
  bool may_be_proxied_;
  FairShare::Claim body_memory_;
  std::shared_ptr<ManagedSandbox> managed_;
  std::optional<ManagedSandbox::Use> use_;
};

}  // namespace hutch::api
