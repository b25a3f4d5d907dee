#pragma once

#include "api/router.h"
#include "http/gate.h"
#include "http/url.h"
#include "service/fleet/tenant.h"

namespace hutch::api {

class Service;

// Decides on each request of one of the API's listeners, from its head: finds its route and its
// tenant, and either refuses it or lets it have a thread.
class Gate {
 public:
  enum class Listener {
    // Whoever can open this socket is the administrator.
    kLocal,
    kTcp,
  };

  Gate(Service& service, Listener listener) : service_(service), listener_(listener) {}

  http::Verdict operator()(const http::Request& request) const;

 private:
  http::Verdict route(const http::Request& request) const;
  Tenant identify(const http::Request& request) const;
  http::Verdict admit(const Tenant& tenant, RouteMatch match, http::Query query) const;
  http::Verdict refuse(const std::string& client, http::Reply reply) const;
  void handle(Call& call, const Route& route) const;

  Service& service_;
  Listener listener_;
};

}  // namespace hutch::api
