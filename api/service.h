#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "api/call_limits.h"
#include "api/e2b/options.h"
#include "api/key_watch.h"
#include "api/mcp/protocol.h"
#include "api/previews/site.h"
#include "api/router.h"
#include "api/sign_ins.h"
#include "base/event_fd.h"
#include "http/server.h"
#include "hutch/error.h"
#include "hutch/log.h"
#include "service/fleet/fleet.h"
#include "service/fleet/name_locks.h"

namespace hutch::api {

namespace e2b {
class FrontEnd;
}  // namespace e2b

struct ServiceOptions {
  // Whoever can open this socket is the administrator.
  Fd local_socket;
  // Every call on this one needs an API key.
  Fd tcp_socket;
  std::optional<http::TlsContext> tls;
  // Like tcp_socket, but for a browser on this machine, and so without TLS. It refuses every
  // request until a ticket has been asked for on the local socket.
  Fd console_socket;
  std::string console_url;
  // The web pages, such as "https://app.example", whose requests are not refused.
  std::vector<std::string> allowed_origins;
  // Previews have a socket of their own, so that no guest's page shares an origin with the API.
  std::optional<PreviewSite> previews;
  Fd preview_socket;
  std::optional<http::TlsContext> preview_tls;
  std::optional<e2b::Options> e2b;
  // "hardware" or "emulated".
  std::string host_kind;
  // True under `hutch vm`, which makes no second sandbox and decides for itself what to save.
  bool single_sandbox = false;
  Log log;
};

// Serves the HTTP API for a fleet, from construction to destruction. See Gate for the way of a
// request.
class Service {
 public:
  Service(Fleet& fleet, ServiceOptions options);
  ~Service();

  Fleet& fleet() const { return fleet_; }
  const ServiceOptions& options() const { return options_; }
  const Routes& routes() const { return routes_; }
  CallLimits& limits() { return limits_; }
  SignIns& sign_ins() { return sign_ins_; }
  KeyWatch& key_watch() { return key_watch_; }
  void open_console_socket() { is_console_socket_open_ = true; }
  bool is_console_socket_open() const { return is_console_socket_open_; }
  McpCalls& mcp_calls() { return mcp_calls_; }
  // By a sandbox's id.
  NameLocks& edit_locks() { return edit_locks_; }
  // Throws if it serves no previews.
  const PreviewSite& preview_site() const;
  // Throws if it has none.
  e2b::FrontEnd& e2b_front_end() const;

  // Closes the fleet; later calls do nothing. Even if closing throws, closed_fd() then becomes
  // readable, which tells the main thread to destroy the Service.
  void close(Fleet::ShutdownMode mode);
  int closed_fd() const { return closed_.fd(); }

  // For work that goes on after its client has disconnected. It fires when the Service is
  // destroyed.
  std::stop_token cleanup_stop_token() const { return cleanup_stop_.get_token(); }

  // The error to send to a client for an exception. It also logs those that the operator must fix.
  Error to_client_error(const std::exception& exception) const;
  http::Reply refusal(const std::exception& exception) const;

 private:
  std::vector<http::Listener> listeners();
  http::ServerOptions server_options() const;

  Fleet& fleet_;
  ServiceOptions options_;
  Routes routes_;
  CallLimits limits_;
  SignIns sign_ins_;
  KeyWatch key_watch_;
  std::atomic<bool> is_console_socket_open_ = false;
  McpCalls mcp_calls_;
  NameLocks edit_locks_;
  std::atomic<bool> closing_ = false;
  EventFd closed_;
  std::stop_source cleanup_stop_;
  // Last, since their threads use all the rest. Previews and the E2B front end have loops of their
  // own, so that their visitors cannot delay the API.
  std::unique_ptr<e2b::FrontEnd> e2b_;
  http::Server server_;
  std::optional<http::Server> preview_server_;
};

}  // namespace hutch::api
