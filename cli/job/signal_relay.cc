#include "cli/job/signal_relay.h"

#include <csignal>

#include "api/rest/process_json.h"
#include "cli/terminal.h"

namespace hutch::cli {

SignalRelay::SignalRelay(bool is_preemptible)
    : is_preemptible_(is_preemptible),
      signals_({SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGWINCH}),
      thread_([this](const std::stop_token& stop) {
        while (const int signal = signals_.next(stop)) {
          take(signal);
        }
      }) {}

void SignalRelay::interrupt(int signal) {
  int none = 0;
  interruption_.compare_exchange_strong(none, signal);
  interrupt_.request_stop();
}

// A scheduler may send a signal many times, and follows it with SIGKILL itself. A user has only
// Ctrl-C, so the second kills the command, and the third gives up on the guest.
void SignalRelay::take(int signal) {
  ctrl_c_count_ += signal == SIGINT ? 1 : 0;
  const bool is_own =
      (signal == SIGTERM && is_preemptible_) || (signal == SIGINT && ctrl_c_count_ > 2);
  std::unique_lock lock(mutex_);
  if (passing_ != nullptr && !is_own) {
    passed_ |= uint64_t{1} << (signal - 1);
    passing_->pass(signal == SIGINT && ctrl_c_count_ == 2 ? SIGKILL : signal);
  } else if (signal != SIGUSR1 && signal != SIGUSR2 && signal != SIGWINCH) {
    lock.unlock();
    interrupt(signal);
  }
}

SignalRelay::Passing::Passing(SignalRelay& relay, const GuestProcesses& processes, std::string id)
    : relay_(relay), processes_(processes), id_(std::move(id)) {
  const std::lock_guard lock(relay_.mutex_);
  relay_.passing_ = this;
}

SignalRelay::Passing::~Passing() {
  ended_.request_stop();
  const std::lock_guard lock(relay_.mutex_);
  relay_.passing_ = nullptr;
}

void SignalRelay::Passing::pass(int signal) {
  if (!sender_) {
    sender_.emplace();
  }
  sender_->run_after({}, [this, signal] {
    if (signal == SIGWINCH) {
      const api::Input size(terminal_size(), {"rows", "columns"});
      processes_.resize(id_, api::read_terminal_size(size), ended_.get_token());
    } else {
      processes_.signal(id_, signal, ended_.get_token());
    }
  });
}

}  // namespace hutch::cli
