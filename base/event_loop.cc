#include "base/event_loop.h"

#include <sys/timerfd.h>

#include <array>
#include <future>
#include <span>

#include "base/fail.h"

namespace hutch {

EventLoop::Watch::Watch(Watch&& other) noexcept
    : loop_(std::exchange(other.loop_, nullptr)),
      id_(other.id_),
      fd_(other.fd_),
      events_(other.events_) {}

EventLoop::Watch& EventLoop::Watch::operator=(Watch&& other) noexcept {
  const Watch previous(std::move(*this));
  loop_ = std::exchange(other.loop_, nullptr);
  id_ = other.id_;
  fd_ = other.fd_;
  events_ = other.events_;
  return *this;
}

EventLoop::Watch::~Watch() {
  if (loop_ != nullptr) {
    ::epoll_ctl(loop_->epoll_.get(), EPOLL_CTL_DEL, fd_, nullptr);
    // The handler may own other watches, whose destructors change the map too. extract() lets the
    // handler be destroyed after the map is consistent again.
    const auto handler = loop_->handlers_.extract(id_);
  }
}

void EventLoop::Watch::set_events(uint32_t events) {
  if (events == events_) {
    return;
  }
  epoll_event event{.events = events, .data = {.u64 = id_}};
  check(::epoll_ctl(loop_->epoll_.get(), EPOLL_CTL_MOD, fd_, &event), "change a watch");
  events_ = events;
}

EventLoop::EventLoop()
    : epoll_(check(::epoll_create1(EPOLL_CLOEXEC), "make an event loop")),
      posted_watch_(watch(has_posted_.fd(), EPOLLIN, [this](uint32_t) { run_posted(); })) {}

EventLoop::Watch EventLoop::watch(int fd, uint32_t events, Handler handler) {
  const uint64_t id = next_id_++;
  epoll_event event{.events = events, .data = {.u64 = id}};
  check(::epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, fd, &event), "watch a descriptor");
  handlers_.emplace(id, std::make_shared<Handler>(std::move(handler)));

  Watch watch;
  watch.loop_ = this;
  watch.id_ = id;
  watch.fd_ = fd;
  watch.events_ = events;
  return watch;
}

void EventLoop::post(std::function<void()> task) {
  {
    const std::lock_guard lock(posted_mutex_);
    posted_.push_back(std::move(task));
  }
  has_posted_.signal();
}

void EventLoop::call(const std::function<void()>& task) {
  // The exception does not travel in the promise, where the loop's thread could free it after this
  // thread has read it. libstdc++ orders those two by a reference count that TSan cannot see, so
  // TSan would report a race.
  std::exception_ptr failure;
  const auto done = std::make_shared<std::promise<void>>();
  const std::future<void> waiter = done->get_future();
  post([&task, &failure, done] {
    try {
      task();
    } catch (...) {
      failure = std::current_exception();
    }
    done->set_value();
  });
  waiter.wait();
  if (failure) {
    std::rethrow_exception(failure);
  }
}

void EventLoop::run() {
  while (!std::exchange(stopped_, false)) {
    run_once(std::chrono::milliseconds(-1));
  }
}

void EventLoop::stop() {
  post([this] { stopped_ = true; });
}

bool EventLoop::run_once(std::chrono::milliseconds timeout) {
  std::array<epoll_event, 32> events{};
  const auto wait = [&] {
    return ::epoll_wait(epoll_.get(), events.data(), events.size(),
                        static_cast<int>(timeout.count()));
  };
  const int count = check(retry_interrupted(wait), "wait for events");
  for (const epoll_event& event : std::span(events).first(count)) {
    // An earlier handler may have destroyed this watch. The handler may also destroy its own watch,
    // so a copy of the pointer keeps the handler alive.
    const auto found = handlers_.find(uint64_t{event.data.u64});
    if (found != handlers_.end()) {
      const std::shared_ptr<Handler> handler = found->second;
      (*handler)(event.events);
    }
  }
  return count > 0;
}

void EventLoop::run_posted() {
  has_posted_.consume();
  std::vector<std::function<void()>> tasks;
  {
    const std::lock_guard lock(posted_mutex_);
    tasks.swap(posted_);
  }
  for (const auto& task : tasks) {
    task();
  }
}

Timer::Timer(EventLoop& loop, std::function<void()> on_expiry)
    : timer_(check(::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK), "make a timer")) {
  auto handler = [fd = timer_.get(), on_expiry = std::move(on_expiry)](uint32_t) {
    // The read fails if the timer was set again since epoll reported it.
    uint64_t expirations = 0;
    if (::read(fd, &expirations, sizeof expirations) > 0) {
      on_expiry();
    }
  };
  watch_ = loop.watch(timer_.get(), EPOLLIN, std::move(handler));
}

void Timer::start(std::chrono::nanoseconds delay) {
  set(std::max(delay, std::chrono::nanoseconds(1)));
}

void Timer::cancel() {
  set(std::chrono::nanoseconds(0));
}

void Timer::set(std::chrono::nanoseconds delay) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(delay);
  const itimerspec when{
      .it_value = {.tv_sec = seconds.count(), .tv_nsec = (delay - seconds).count()}};
  check(::timerfd_settime(timer_.get(), 0, &when, nullptr), "set a timer");
}

}  // namespace hutch
