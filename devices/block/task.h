#pragma once

#include <coroutine>
#include <exception>
#include <utility>

namespace hutch::devices {

// A step of a disk request, written as a coroutine so that it reads in the order in which it must
// happen. It starts when it is awaited, and what it throws is thrown there.
class [[nodiscard]] Task {
 public:
  struct promise_type;
  using Handle = std::coroutine_handle<promise_type>;

  struct ResumeCaller : std::suspend_always {
    static std::coroutine_handle<> await_suspend(Handle ended) noexcept {
      return ended.promise().caller;
    }
  };

  struct promise_type {
    Task get_return_object() { return Task(Handle::from_promise(*this)); }
    static std::suspend_always initial_suspend() { return {}; }
    static ResumeCaller final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { error = std::current_exception(); }

    std::coroutine_handle<> caller;
    std::exception_ptr error;
  };

  Task(Task&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
  ~Task() {
    if (handle_) {
      handle_.destroy();
    }
  }

  static bool await_ready() { return false; }

  Handle await_suspend(std::coroutine_handle<> caller) const {
    handle_.promise().caller = caller;
    return handle_;
  }

  void await_resume() const {
    if (handle_.promise().error) {
      std::rethrow_exception(handle_.promise().error);
    }
  }

 private:
  explicit Task(Handle handle) : handle_(handle) {}

  Handle handle_;
};

// A coroutine that nobody awaits. It starts at once, frees itself at its end, and must not throw.
struct DetachedTask {
  struct promise_type {
    static DetachedTask get_return_object() { return {}; }
    static std::suspend_never initial_suspend() { return {}; }
    static std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    [[noreturn]] static void unhandled_exception() { std::terminate(); }
  };
};

}  // namespace hutch::devices
