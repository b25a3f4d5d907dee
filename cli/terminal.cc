#include "cli/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

namespace hutch::cli {

RawTerminal::RawTerminal() {
  termios settings{};
  if (tcgetattr(STDIN_FILENO, &settings) == 0) {
    saved_ = settings;
    cfmakeraw(&settings);
    tcsetattr(STDIN_FILENO, TCSANOW, &settings);
  }
}

void RawTerminal::restore() const {
  if (saved_) {
    tcsetattr(STDIN_FILENO, TCSANOW, &*saved_);
  }
}

http::Json terminal_size() {
  for (const int fd : {STDOUT_FILENO, STDIN_FILENO}) {
    winsize size{};
    if (ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_row > 0 && size.ws_col > 0) {
      return http::Json::Object{{"rows", size.ws_row}, {"columns", size.ws_col}};
    }
  }
  return http::Json::Object();
}

}  // namespace hutch::cli
