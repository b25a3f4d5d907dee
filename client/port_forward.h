#pragma once

#include <functional>
#include <string>
#include <thread>

#include "client/client.h"

namespace hutch::client {

// Joins each connection that a listener accepts to a port in a sandbox, until it is destroyed.
class PortForward {
 public:
  // Called, on any thread, with the reason that a connection failed.
  using FailureHandler = std::function<void(const Error& error)>;

  PortForward(Client& service, const std::string& sandbox, uint16_t port, Fd listener,
              FailureHandler on_failure);

 private:
  void accept_all(const std::stop_token& stop) const;
  void relay_connection(Fd socket, const std::stop_token& stop) const;

  Client& service_;
  http::Target target_;
  Fd listener_;
  FailureHandler on_failure_;
  std::jthread acceptor_;
};

}  // namespace hutch::client
