#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <optional>
#include <stop_token>

#include "http/reader.h"
#include "http/writer.h"

namespace hutch::http {

class Exchange;

// Answers one request. It runs on its connection's own thread and may block.
using Handler = std::function<void(Exchange&)>;

// A whole response.
struct Reply {
  Response head;
  std::string body;
};

// A line of plain text with a fitting status.
Reply plain_refusal(const std::exception& error);

struct ServeOptions {
  Timeout idle_timeout = std::chrono::seconds(120);  // Before a request's first byte.
  Timeout head_timeout = std::chrono::seconds(10);   // For a TLS handshake or a whole head.
  Timeout body_timeout = std::chrono::seconds(60);   // For a stall in either body.
  // Builds the answer to a malformed request, or to one whose handler threw before it answered.
  std::function<Reply(const std::exception&)> refusal = plain_refusal;
};

// What the server and the thread that serves one of its connections tell each other.
struct ConnectionSignals {
  std::stop_token cancelled;  // Nobody will read the answer.
  std::stop_token draining;   // The request under way is to be the last.
  std::atomic<bool> taken_over = false;
};

// One request and its response, as a handler sees them.
class Exchange {
 public:
  Exchange(Stream& stream, Incoming<Request> request, ConnectionSignals& signals, Timeout timeout);

  const Request& request() const { return request_.head; }
  // The request's body. The first call sends "100 Continue" to a client that expects it.
  BodyReader& body();
  // Fires when the client goes away, or when the server will wait no longer to shut down.
  const std::stop_token& stop_token() const { return signals_.cancelled; }
  // Replaces ServeOptions::body_timeout, for bodies that move at a person's or a program's pace.
  void set_timeout(Timeout timeout);

  void respond(Response head, std::string_view body = {});
  // Starts a streamed response, which the handler must finish(). If it throws instead, the client
  // gets a refusal if nothing was sent yet, and otherwise sees the response cut short.
  BodyWriter& begin(Response head, std::optional<uint64_t> length = std::nullopt);
  // Sends `head`, usually a 101, and leaves the connection to the handler until it returns. From
  // here on a client's half-close does not fire stop_token().
  Stream& take_over(const Response& head);

  bool answer_started() const { return response_ && response_->started(); }
  int status() const { return status_; }
  // Whether both messages are complete and the connection can carry another request.
  bool leaves_connection_usable() const;

 private:
  Stream& stream_;
  Incoming<Request> request_;
  ConnectionSignals& signals_;
  Timeout timeout_;
  std::optional<BodyWriter> response_;
  int status_ = 0;
  bool awaits_continue_;
  bool keep_alive_ = false;
};

// Serves the requests of one connection until it ends. Server calls this for the connections it
// accepts; a proxy that got its connection some other way may call it directly.
void serve_connection(Stream& stream, const Handler& handler, const ServeOptions& options,
                      ConnectionSignals& signals);

}  // namespace hutch::http
