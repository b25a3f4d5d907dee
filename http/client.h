#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <stop_token>
#include <vector>

#include "http/reader.h"
#include "http/writer.h"

namespace hutch::http {

class Client;

// One request and its response. The connection goes back to the client if both were completed.
// When `stop` fires, whichever call is blocked fails with kDisconnected.
class Call {
 public:
  // Sends nothing yet: write the body, if there is one, and finish() it.
  Call(Client& client, const Request& head, Framing framing, const std::stop_token& stop = {});
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call();

  BodyWriter& request() { return request_; }
  // The first call waits for the response's head.
  Incoming<Response>& response(Timeout timeout = kForever);
  // The connection itself, for use after a 101.
  Stream& stream() { return *stream_; }

 private:
  Client& client_;
  std::string method_;
  std::unique_ptr<Stream> stream_;
  BodyWriter request_;
  std::optional<Incoming<Response>> response_;
  std::optional<std::stop_callback<std::function<void()>>> on_stop_;
};

// The connections to one server, kept alive between calls. Safe from many threads.
class Client {
 public:
  using Dialer = std::function<std::unique_ptr<Stream>()>;

  explicit Client(Dialer dial) : dial_(std::move(dial)) {}

 private:
  friend class Call;

  struct Idle {
    std::unique_ptr<Stream> stream;
    std::chrono::steady_clock::time_point since;
  };

  std::unique_ptr<Stream> take();
  void give_back(std::unique_ptr<Stream> stream);

  Dialer dial_;
  // Guards `idle_`. It is not held while dialling.
  std::mutex mutex_;
  std::vector<Idle> idle_;
};

}  // namespace hutch::http
