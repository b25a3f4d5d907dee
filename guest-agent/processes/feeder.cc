#include "guest-agent/processes/feeder.h"

#include <cerrno>

namespace hutch::agent {

Feeder::Feeder(EventLoop& loop, Fd sink, bool is_terminal, std::function<void()> on_change)
    : loop_(loop),
      sink_(std::move(sink)),
      is_terminal_(is_terminal),
      on_change_(std::move(on_change)) {}

void Feeder::write(std::string_view bytes) {
  if (is_open() && !bytes.empty()) {
    pending_ += bytes;
    is_mid_line_ = bytes.back() != '\n' && bytes.back() != '\r';
    write_pending();
  }
}

void Feeder::finish() {
  if (is_terminal_) {
    // In the middle of a line, the first Ctrl-D only hands that line over.
    write(is_mid_line_ ? "\x04\x04" : "\x04");
    is_mid_line_ = false;
    return;
  }
  closing_ = true;
  if (is_idle()) {
    drop();
  }
}

void Feeder::drop() {
  watch_ = {};
  sink_.reset();
  std::string().swap(pending_);
}

void Feeder::write_pending() {
  const ssize_t count = ::write(sink_.get(), pending_.data(), pending_.size());
  const bool has_failed = count < 0 && errno != EAGAIN;
  pending_.erase(0, count < 0 ? 0 : count);
  if (has_failed || (closing_ && is_idle())) {
    drop();
  } else if (is_idle()) {
    watch_ = {};
  } else if (!watch_) {
    watch_ = loop_.watch(sink_.get(), EPOLLOUT, [this](uint32_t events) {
      if ((events & (EPOLLHUP | EPOLLERR)) != 0) {
        drop();
      } else {
        write_pending();
      }
      on_change_();
    });
  }
}

}  // namespace hutch::agent
