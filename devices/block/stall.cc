#include "devices/block/stall.h"

#include <utility>

namespace hutch::devices {
namespace {

constexpr auto kRetryInterval = std::chrono::milliseconds(250);

}  // namespace

// One request's part in the stall, from its first refusal to its end. Awaiting it waits for the
// next attempt.
class Stall::Wait : public std::suspend_always {
 public:
  explicit Wait(Stall& stall) : stall_(stall) {}
  Wait(const Wait&) = delete;
  Wait& operator=(const Wait&) = delete;
  ~Wait() {
    if (has_begun_ && --stall_.stalled_ == 0) {
      stall_.alerts_.on_stall(false);
    }
  }

  void await_suspend(std::coroutine_handle<> request) {
    if (!std::exchange(has_begun_, true) && stall_.stalled_++ == 0) {
      stall_.alerts_.on_stall(true);
    }
    if (stall_.waiting_.empty()) {
      stall_.timer_.start(kRetryInterval);
    }
    stall_.waiting_.push_back(request);
  }

  void await_resume() const {
    if (stall_.is_giving_up_) {
      throw Error(stall_.cause_.value());
    }
  }

 private:
  Stall& stall_;
  bool has_begun_ = false;
};

Stall::Stall(EventLoop& loop, IoRing& ring, DiskAlerts alerts)
    : ring_(ring), alerts_(std::move(alerts)), timer_(loop, [this] { retry_now(); }) {}

Task Stall::retry(std::function<Task()> step) {
  Wait wait(*this);
  while (true) {
    try {
      co_await step();
      co_return;
    } catch (const SyncFailure& failure) {
      if (is_giving_up_) {
        throw;
      }
      cause_ = failure;
      alerts_.on_lost_writes(failure.what());
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kNoSpace && error.code() != ErrorCode::kOutOfMemory) {
        throw;
      }
      cause_ = error;
    }
    co_await wait;
  }
}

void Stall::retry_now() {
  for (const std::coroutine_handle<> request : std::exchange(waiting_, {})) {
    request.resume();
  }
  ring_.run();
}

void Stall::give_up() {
  is_giving_up_ = true;
  for (const std::coroutine_handle<> request : std::exchange(waiting_, {})) {
    request.resume();
  }
  is_giving_up_ = false;
}

}  // namespace hutch::devices
