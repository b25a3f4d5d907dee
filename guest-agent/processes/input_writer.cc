#include "guest-agent/processes/input_writer.h"

#include <cerrno>

namespace hutch::agent {

InputWriter::InputWriter(EventLoop& loop, Fd sink, bool is_terminal,
                         std::function<void()> on_change)
    : loop_(loop),
      sink_(std::move(sink)),
      is_terminal_(is_terminal),
      on_change_(std::move(on_change)) {}

void InputWriter::write(std::string_view bytes) {
  size_ += bytes.size();
  if (is_open() && !bytes.empty()) {
    pending_ += bytes;
    is_mid_line_ = bytes.back() != '\n' && bytes.back() != '\r';
    write_pending();
  }
}

void InputWriter::finish() {
  if (is_terminal_) {
    // In the middle of a line, the first Ctrl-D only flushes that line to the reader, and the
    // second is the end of file (termios(3), VEOF).
    write(is_mid_line_ ? "\x04\x04" : "\x04");
    is_mid_line_ = false;
    return;
  }
  closing_ = true;
  if (is_idle()) {
    drop();
  }
}

void InputWriter::drop() {
  watch_ = {};
  sink_.reset();
  std::string().swap(pending_);
}

void InputWriter::write_pending() {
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
