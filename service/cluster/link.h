#pragma once

#include <future>
#include <list>
#include <mutex>
#include <stop_token>
#include <string>

#include "http/client.h"
#include "http/tls.h"

namespace hutch::cluster {

// The service's client of one job's NodeServer. A request that the node refuses throws the node's
// own error code, and any other failure throws kDisconnected, as does a stop. Safe from many
// threads.
class NodeLink {
 public:
  // `address` is HOST:PORT.
  NodeLink(const http::TlsContext& tls, const std::string& address, std::string job);
  // Ends the streams that open_agent_stream() returned.
  ~NodeLink() { closing_.request_stop(); }

  std::string call(const char* verb, std::string_view body = {}, const std::stop_token& stop = {},
                   http::Timeout timeout = http::kForever);
  // The stream outlasts `stop`.
  Fd open_agent_stream(const std::stop_token& stop);

 private:
  std::unique_ptr<http::Call> send(const char* verb, std::string_view body,
                                   const std::stop_token& stop, http::Timeout timeout);

  const std::string address_;
  const std::string job_;
  http::Client client_;
  std::stop_source closing_;
  // Guards `relays_`. No other lock is taken under it.
  std::mutex mutex_;
  std::list<std::future<void>> relays_;
};

}  // namespace hutch::cluster
