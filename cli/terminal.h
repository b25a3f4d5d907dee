#pragma once

#include <termios.h>

#include <optional>

#include "http/json.h"

namespace hutch::cli {

// Puts the standard input in raw mode while it lives, so that every key reaches the guest, Ctrl-C
// included. It does nothing unless that input is a terminal.
class RawTerminal {
 public:
  RawTerminal();
  RawTerminal(const RawTerminal&) = delete;
  RawTerminal& operator=(const RawTerminal&) = delete;
  ~RawTerminal() { restore(); }

  void restore() const;

 private:
  std::optional<termios> saved_;
};

// The rows and columns of the user's terminal, as the API takes them. Empty if there is none.
http::Json terminal_size();

}  // namespace hutch::cli
