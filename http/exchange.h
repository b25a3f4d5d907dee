#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>

#include "http/reader.h"
#include "http/writer.h"

namespace hutch::http {

class Exchange;

// Answers one request. It has a thread to itself, and may block.
using Handler = std::function<void(Exchange&)>;

// A whole response.
struct Reply {
  Response head;
  std::string body;
};

// Builds the answer to a malformed request, or to one whose handler threw before it answered.
using Refuser = std::function<Reply(const std::exception&)>;

// A line of plain text with a fitting status.
Reply plain_refusal(const std::exception& error);

// What a server and a handler tell each other.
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
  // Replaces ServerOptions::body_timeout, for bodies that move at a person's or a program's pace.
  void set_timeout(Timeout timeout);

  void respond(Response head, std::string_view body = {});
  // Each starts a streamed response, which the handler must finish(). If it throws instead, the
  // client gets a refusal if nothing was sent yet, and otherwise sees the response cut short.
  BodyWriter& begin(Response head, std::optional<uint64_t> length = std::nullopt);
  BodyWriter& begin(Response head, Framing framing);
  // Sends `head`, usually a 101, and leaves the connection to the handler until it returns. From
  // here on a client's half-close does not fire stop_token().
  Stream& take_over(const Response& head);

  // Proxies give up on a response that stays silent. So this has the server send `filler` at each
  // heartbeat, in a streamed response that has begun. From then on, write the body only through the
  // next two methods, which are safe from many threads.
  void keep_alive(std::string filler);
  void write(std::string_view data);
  void finish(std::string_view data = {});
  // The same for a response that is not known yet. If it still is not at the third heartbeat, the
  // server sends `head` and then the fillers, and respond() sends only its body.
  void keep_alive(Response head, std::string filler);

  // Ends the connection, from any thread, as though the client had gone.
  void cut_off() const { stream_.abort(); }

  // Whether it is too late to respond().
  bool answer_started() const { return !is_deferred_ && response_ && response_->started(); }
  int status() const { return status_; }

  // The rest is for servers.

  void add_to_response(Headers headers) { added_headers_ = std::move(headers); }
  // Runs the handler, and answers what it throws. Throws if the connection is lost.
  void serve(const Handler& handler, const Refuser& refuser);
  // The bytes of the response, for a server that must not block.
  std::string respond_unsent(Reply reply);
  // The heartbeat. It may come from another thread than the handler's, and does not block.
  void beat();
  bool is_answered() const { return response_ && response_->finished(); }
  // Whether both messages are complete and the connection can carry another request.
  bool leaves_connection_usable() const { return keep_alive_ && is_answered(); }
  bool ends_with_connection() const { return ends_with_connection_; }

 private:
  Stream& stream_;
  Incoming<Request> request_;
  ConnectionSignals& signals_;
  Timeout timeout_;
  Headers added_headers_;
  bool awaits_continue_;
  // Whether the response is left to keep_alive() or to respond(), whichever comes first.
  bool is_deferred_ = false;
  // Only beat() uses this.
  int beats_ = 0;

  // While there is a filler, this guards all below against beat().
  std::mutex mutex_;
  std::string filler_;
  std::optional<Response> late_head_;
  std::optional<BodyWriter> response_;
  int status_ = 0;
  bool keep_alive_ = false;
  bool ends_with_connection_ = false;
};

}  // namespace hutch::http
