#pragma once

#include <functional>
#include <optional>

#include "base/event_loop.h"
#include "base/io.h"
#include "network/flows/meter.h"
#include "network/replies/reply_tracker.h"

namespace hutch::network {

// Moves one direction of a connection from socket to socket with splice(2). The bytes are copied
// into this process only if the reply tracker must read them. A pump keeps a pipe only while its
// sink is full, so an idle connection costs no pipe.
class Pump {
 public:
  // `resume` must call run() again.
  Pump(EventLoop& loop, Meter& meter, ReplyTracker& tracker, Side speaker,
       std::function<void()> resume);

  // Call this once for each of the two sockets.
  static void prepare(int socket);

  // Moves what can go without blocking. Call it whenever either socket becomes ready. Throws if
  // the connection is broken.
  void run(int source, int sink);

  // Whether the source has ended, and the sink has been told.
  bool is_done() const { return is_done_; }

 private:
  bool fill(int source, int sink);
  bool pass_urgent_byte(int source, int sink);
  bool drain(int sink);
  std::function<void()> resumption();

  EventLoop& loop_;
  Meter& meter_;
  ReplyTracker& tracker_;
  const Side speaker_;
  std::function<void()> resume_;
  // Set while the pump waits for the meter, or yields the loop to other connections.
  Meter::Waiter waiter_;

  std::optional<Pipe> pipe_;
  size_t bytes_in_pipe_ = 0;
  bool is_done_ = false;
};

}  // namespace hutch::network
