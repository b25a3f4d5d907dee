#pragma once

#include "api/e2b/routes.h"
#include "api/e2b/tokens.h"
#include "http/gate.h"
#include "http/url.h"

namespace hutch::api {
class Service;
}  // namespace hutch::api

namespace hutch::api::e2b {

class FrontEnd;

// Decides on each request of the front end's listener, from its head. One is for the control plane,
// for the inside of a sandbox, or for a server on one of a sandbox's ports.
class Gate {
 public:
  Gate(Service& service, FrontEnd& front_end);

  http::Verdict operator()(const http::Request& request) const;

 private:
  // From the request's host name or, failing that, its headers. Either part may be missing.
  struct Destination {
    std::string sandbox_id;
    std::optional<uint16_t> port;
  };
  struct Routed {
    const Route* route;
    std::map<std::string_view, std::string> parameters;
    http::Query query;
    bool is_inside = false;
  };

  Destination destination_of(const http::Request& request) const;
  http::Verdict route(const http::Request& request, const std::string& sandbox_id) const;
  http::Verdict enter_sandbox(const http::Request& request, const std::string& sandbox_id,
                              Routed routed) const;
  http::Verdict admit(const KeyInfo& key, Routed routed) const;
  void serve_signed(http::Exchange& exchange, const std::string& sandbox_id, Routed routed) const;
  void serve(http::Exchange& exchange, const KeyInfo& key, const Routed& routed) const;

  Service& service_;
  FrontEnd& front_end_;
  Routes control_routes_;
  Routes upload_routes_;
  Routes inside_routes_;
};

}  // namespace hutch::api::e2b
