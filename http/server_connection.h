#pragma once

#include <optional>
#include <string>

#include "http/server.h"

namespace hutch::http {

// One connection of a Server, from request to request:
//
//   reading --> delayed --> replying --> reading, or lingering
//           \-> handling ------------/
//
// Only the loop uses it, except that a handler has the stream and the exchange. Any method may
// remove the connection from its server, which destroys it, but never while it is handling.
class Server::Connection {
 public:
  Connection(Server& server, const Listener& listener, Fd socket);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  void on_deadline();

  // The steps of a shutdown.
  void close_if_idle();
  void cancel() { cancel_.request_stop(); }
  void abort();

 private:
  enum class Stage : uint8_t {
    kReading,
    // Between the head and the gate's verdict, or a Reply's delay.
    kDelayed,
    kReplying,
    kHandling,
    // The last answer has been sent.
    kLingering,
  };

  void guarded(void (Connection::*step)());
  void enter(Stage stage, std::chrono::milliseconds timeout);
  void watch(uint32_t events);
  void begin_waiting();
  void end_waiting();

  void await_request();
  void advance();
  void expire();
  void read_head();
  void ask_gate();
  void refuse_head(const std::exception& error);
  void send_reply();
  void start_handler(Handler handler);
  void end_handling();
  void end_exchange();
  void linger();
  void close() { server_.remove(*this); }

  Server& server_;
  const Listener& listener_;
  Stream stream_;
  Stage stage_ = Stage::kReading;
  RequestParser parser_;
  std::unique_ptr<Exchange> exchange_;
  // What is left to send of a Reply.
  std::string unsent_;
  std::stop_source cancel_;
  ConnectionSignals signals_;
  std::string client_;

  std::optional<std::multimap<Deadline, Connection*>::iterator> deadline_;
  std::optional<Waiting::iterator> place_;
  EventLoop::Watch watch_;
};

}  // namespace hutch::http
