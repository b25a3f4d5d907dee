#include "client/port_forward.h"

#include <poll.h>
#include <sys/socket.h>

#include <future>
#include <list>

#include "base/futures.h"
#include "base/io.h"
#include "http/socket.h"

namespace hutch::client {

PortForward::PortForward(Client& service, const std::string& sandbox, uint16_t port, Fd listener,
                         FailureHandler on_failure)
    : service_(service),
      target_{{"v1", "sandboxes", sandbox, "ports", std::to_string(port)}},
      listener_(std::move(listener)),
      on_failure_(std::move(on_failure)),
      acceptor_([this](const std::stop_token& stop) { accept_all(stop); }) {}

void PortForward::accept_all(const std::stop_token& stop) const try {
  std::list<std::future<void>> connections;
  while (wait_ready(listener_.get(), POLLIN, kNoDeadline, stop)) {
    connections.remove_if(is_ready);
    if (Fd socket{::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
      connections.push_back(std::async(std::launch::async, &PortForward::relay_connection, this,
                                       std::move(socket), stop));
    } else {
      // When accept4() fails with EMFILE the listener stays readable, so wait rather than spin.
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
  }
} catch (const Error& error) {
  if (!stop.stop_requested()) {
    on_failure_(error);
  }
}

void PortForward::relay_connection(Fd socket, const std::stop_token& stop) const try {
  http::tune_tcp(socket.get());
  http::Stream local(std::move(socket));
  const std::unique_ptr<http::Call> call = service_.upgrade_to_tcp(target_, stop);
  http::relay(local, call->stream(), stop);
} catch (const Error& error) {
  if (!stop.stop_requested()) {
    on_failure_(error);
  }
}

}  // namespace hutch::client
