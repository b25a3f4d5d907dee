#include "api/service.h"

#include <algorithm>

#include "api/e2b/front_end.h"
#include "api/gate.h"
#include "api/previews/proxy.h"
#include "api/problem.h"
#include "api/routes.h"
#include "base/fail.h"
#include "base/privileges.h"
#include "service/fleet/descriptors.h"

namespace hutch::api {

namespace {

// How long the calls under way may go on once the service is ending.
constexpr std::chrono::seconds kShutdownGrace(2);

}  // namespace

Service::Service(Fleet& fleet, ServiceOptions options)
    : fleet_(fleet),
      options_(std::move(options)),
      routes_(all_routes()),
      limits_(fleet.home().impl().descriptors()),
      sign_ins_(fleet.keys()),
      key_watch_(fleet.keys()),
      e2b_(options_.e2b ? std::make_unique<e2b::FrontEnd>(*this, std::move(*options_.e2b))
                        : nullptr),
      server_(listeners(), server_options()) {
  if (options_.previews) {
    std::vector<http::Listener> listeners;
    listeners.push_back({std::move(options_.preview_socket),
                         preview_gate(fleet_.previews(), *options_.previews, limits_),
                         options_.preview_tls});
    preview_server_.emplace(
        std::move(listeners),
        http::ServerOptions{.max_waiting = DescriptorBudget(descriptor_limit()).waiting_previews});
  }
}

Service::~Service() {
  closing_ = true;
  cleanup_stop_.request_stop();
  const Deadline end_of_grace = Clock::now() + kShutdownGrace;
  std::vector<http::Server*> servers{&server_, preview_server_ ? &*preview_server_ : nullptr,
                                     e2b_ ? &e2b_->server() : nullptr};
  std::erase(servers, nullptr);
  std::ranges::for_each(servers, &http::Server::drain);
  for (http::Server* const server : servers) {
    server->shutdown(std::chrono::ceil<std::chrono::milliseconds>(end_of_grace - Clock::now()));
  }
}

std::vector<http::Listener> Service::listeners() {
  std::vector<http::Listener> listeners;
  listeners.push_back({std::move(options_.local_socket), Gate(*this, Gate::Listener::kLocal)});
  if (options_.tcp_socket) {
    listeners.push_back(
        {std::move(options_.tcp_socket), Gate(*this, Gate::Listener::kTcp), options_.tls});
  }
  if (options_.console_socket) {
    listeners.push_back(
        {std::move(options_.console_socket), Gate(*this, Gate::Listener::kConsole)});
  }
  return listeners;
}

http::ServerOptions Service::server_options() const {
  return {.max_waiting = DescriptorBudget(descriptor_limit()).waiting_connections,
          .refuser = [this](const std::exception& exception) { return refusal(exception); },
          // A connection that could not be accepted may have carried a lease renewal.
          .on_overload = [this] { fleet_.note_outage(); }};
}

const PreviewSite& Service::preview_site() const {
  if (!options_.previews) {
    fail(ErrorCode::kUnsupported, "this serves no previews; start it with --preview-listen");
  }
  return *options_.previews;
}

e2b::FrontEnd& Service::e2b_front_end() const {
  if (!e2b_) {
    fail(ErrorCode::kUnsupported, "`hutch vm` has no E2B front end; use `hutch serve`");
  }
  return *e2b_;
}

http::Reply Service::refusal(const std::exception& exception) const {
  const Error error = to_client_error(exception);
  return problem_reply(error, status_of(error.code()));
}

void Service::close(Fleet::ShutdownMode mode) {
  if (closing_.exchange(true)) {
    return;
  }
  try {
    fleet_.close(options_.single_sandbox ? Fleet::ShutdownMode::kLeaveRunning : mode);
  } catch (...) {
    closed_.signal();
    throw;
  }
  closed_.signal();
}

Error Service::to_client_error(const std::exception& exception) const {
  Error error = to_error(exception);
  if (error.code() == ErrorCode::kCancelled && closing_) {
    return {ErrorCode::kUnavailable, "the service is shutting down"};
  }
  // The operator must fix these errors, and the caller cannot.
  if (status_of(error.code()) == 500 || error.code() == ErrorCode::kCpuMismatch) {
    options_.log(LogLevel::kError, "request_failed",
                 {{"code", std::string(error_code_name(error.code()))}, {"detail", error.what()}});
  }
  return error;
}

}  // namespace hutch::api
