#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "base/event_loop.h"
#include "guest-agent/call.h"
#include "hutch/fd.h"

namespace hutch::agent {

// Carries calls over the host's vsock streams. A stream has one call at a time, and starting the
// next call confirms all replies of the last. A call whose stream breaks is kept for a while, for
// another stream to resume. Use it only on the loop.
class Server {
 public:
  // Takes over a stream whose request is Connect.
  using Connector = std::function<void(Fd stream, uint64_t call, Connect request)>;

  Server(EventLoop& loop, Dispatcher dispatch, Connector connect);

  void add_stream(Fd socket);

  // Ends a turn of the loop. All that a call has to say by then goes out in one write.
  void flush();

  // Closes every other stream, and forgets every other call.
  void drop_all_but(const Call& call);

 private:
  struct Stream;

  struct CallEntry {
    CallEntry(uint64_t id, std::function<void()> on_wake) : call(id, std::move(on_wake)) {}

    Call call;
    Stream* stream = nullptr;
    std::optional<Timer> expiry;
  };

  struct Stream {
    Fd socket;
    EventLoop::Watch watch;
    FrameReader reader{2 * kKiB};
    CallEntry* entry = nullptr;
  };

  enum class Fate : uint8_t { kKeep, kClose };

  void on_ready(Stream& stream);
  Fate read_frames(Stream& stream);
  Fate take_frame(Stream& stream, const Frame& frame);
  void attach(Stream& stream, uint64_t id);
  void forget_call_of(Stream& stream);
  void write(Stream& stream);
  void close(Stream& stream);

  EventLoop& loop_;
  Dispatcher dispatch_;
  Connector connect_;
  std::deque<uint64_t> awake_;
  std::map<uint64_t, CallEntry> calls_;
  std::map<const Stream*, std::unique_ptr<Stream>> streams_;
};

}  // namespace hutch::agent
