#pragma once

#include "api/router.h"
#include "http/gate.h"
#include "http/url.h"
#include "hutch/error.h"
#include "service/fleet/caller.h"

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
    // See ServiceOptions::console_socket.
    kConsole,
  };

  Gate(Service& service, Listener listener) : service_(service), listener_(listener) {}

  http::Verdict operator()(const http::Request& request) const;

 private:
  http::Verdict route(const http::Request& request) const;
  KeyInfo identify(const http::Request& request, const Route& route) const;
  http::Verdict admit(const KeyInfo& key, RouteMatch match, http::Query query) const;
  http::Verdict refuse(const std::string& client, http::Reply reply) const;

  Service& service_;
  Listener listener_;
};

// Throws kUnauthorized if there is none.
std::string_view bearer_token(const http::Request& request);

// The rest is shared with the E2B front end's gate.

// Gives a tenant's call a thread, or throws kTooManyRequests. `urgent_route` is empty unless the
// route is urgent. `sandbox` is the one that the call is about, if any.
http::Verdict admit_call(Service& service, const Tenant& tenant, std::string_view urgent_route,
                         std::string_view sandbox, http::Handler handler);
// Slows down a tenant whose calls keep failing.
void delay_failure(Call& call, const Error& error);
// A browser asks this, with no key, before it lets a page send one: see CORS in the Fetch standard.
http::Verdict preflight(const http::Request& request);

}  // namespace hutch::api
