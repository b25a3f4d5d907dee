#pragma once

#include <sys/epoll.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "base/event_fd.h"
#include "hutch/fd.h"

namespace hutch {

// Runs handlers one at a time as their descriptors become ready. Only post(), call() and stop()
// may be used from other threads while it runs.
class EventLoop {
 public:
  // Gets the epoll events that occurred.
  using Handler = std::function<void(uint32_t events)>;

  // Keeps a descriptor watched. Destroy the watch before closing the descriptor. That is safe at
  // any time, even inside the watch's own handler.
  class Watch {
   public:
    Watch() = default;
    Watch(Watch&& other) noexcept;
    Watch& operator=(Watch&& other) noexcept;
    ~Watch();

    explicit operator bool() const { return loop_ != nullptr; }

    // Costs nothing when `events` is unchanged. epoll reports errors and hang-ups even with 0.
    void set_events(uint32_t events);

   private:
    friend EventLoop;

    EventLoop* loop_ = nullptr;
    uint64_t id_ = 0;
    int fd_ = -1;
    uint32_t events_ = 0;
  };

  EventLoop();

  // `events` are epoll's, so a watch is level-triggered unless they include EPOLLET.
  [[nodiscard]] Watch watch(int fd, uint32_t events, Handler handler);

  // Runs `task` on the loop, after the handlers that are ready now.
  void post(std::function<void()> task);

  // Runs `task` on the loop, waits for it, and rethrows its exception. Never call this from the
  // loop's own thread, which would wait for itself.
  void call(const std::function<void()>& task);

  // Runs until stop(). An exception from a handler leaves through this call.
  void run();
  void stop();

  // Runs the handlers that become ready within `timeout`, and returns whether there were any.
  // A negative timeout waits without end.
  bool run_once(std::chrono::milliseconds timeout);

 private:
  void run_posted();

  Fd epoll_;
  std::unordered_map<uint64_t, std::shared_ptr<Handler>> handlers_;
  uint64_t next_id_ = 0;
  bool stopped_ = false;

  std::mutex posted_mutex_;  // Guards posted_. Never held while a task runs.
  std::vector<std::function<void()>> posted_;
  EventFd has_posted_;
  Watch posted_watch_;
};

// Calls a function on the loop, once for each start().
class Timer {
 public:
  Timer(EventLoop& loop, std::function<void()> on_expiry);

  void start(std::chrono::nanoseconds delay);
  void cancel();

 private:
  void set(std::chrono::nanoseconds delay);

  Fd timer_;
  EventLoop::Watch watch_;
};

}  // namespace hutch
