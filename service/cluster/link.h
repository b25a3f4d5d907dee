#pragma once

#include <future>
#include <list>
#include <mutex>
#include <stop_token>
#include <string>

#include "http/client.h"
#include "http/tls.h"

namespace hutch::cluster {

// The service's way to one job on one node. A refusal is thrown with the node's own code, and
// anything else that goes wrong as kDisconnected. Safe from many threads.
class NodeLink {
 public:
  // `address` is HOST:PORT.
  NodeLink(const http::TlsContext& tls, const std::string& address, std::string job);
  // Breaks the agent's streams.
  ~NodeLink() { closing_.request_stop(); }

  std::string call(const char* verb, std::string_view body = {},
                   http::Timeout timeout = http::kForever);
  Fd open_agent_stream();

 private:
  std::unique_ptr<http::Call> send(const char* verb, std::string_view body, http::Timeout timeout);

  const std::string address_;
  const std::string job_;
  http::Client client_;
  std::stop_source closing_;
  std::mutex mutex_;
  std::list<std::future<void>> relays_;
};

}  // namespace hutch::cluster
