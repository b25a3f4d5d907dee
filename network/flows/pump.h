#pragma once

#include <functional>
#include <optional>

#include "base/event_loop.h"
#include "base/io.h"
#include "network/flows/meter.h"

namespace hutch::network {

// Moves one direction of a connection from socket to socket with splice(2), so the bytes never
// enter this process. It holds a pipe only while the sink is full.
class Pump {
 public:
  // `resume` must call run() again.
  Pump(EventLoop& loop, Meter& meter, std::function<void()> resume);

  // Moves what can go without blocking. Call it whenever either socket becomes ready. Throws if
  // the connection is broken.
  void run(int source, int sink);

  // Whether the source has ended, and the sink has been told.
  bool is_done() const { return is_done_; }

 private:
  bool fill(int source, int sink);
  bool drain(int sink);
  std::function<void()> resumption();

  EventLoop& loop_;
  Meter& meter_;
  std::function<void()> resume_;
  // Set while it waits for the meter, or lets other connections run.
  Meter::Turn turn_;

  std::optional<Pipe> pipe_;
  size_t bytes_in_pipe_ = 0;
  bool is_done_ = false;
};

}  // namespace hutch::network
