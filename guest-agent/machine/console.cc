#include "guest-agent/machine/console.h"

#include <sys/uio.h>

#include <array>

#include "base/fail.h"
#include "base/file.h"

namespace hutch::agent {
namespace {

void open_as(int number, const char* path, int flags) {
  Fd file(check(::open(path, flags), "open {}", path));
  if (file.get() == number) {
    file.release();
  } else {
    check(::dup2(file.get(), number), "open {}", path);
  }
}

iovec part_of(std::string_view text) {
  return {.iov_base = const_cast<char*>(text.data()), .iov_len = text.size()};
}

}  // namespace

// Errors go to /dev/kmsg because the kernel prints those synchronously. Output to the terminal is
// buffered, and a power-off could lose it.
void open_standard_streams() {
  open_as(STDIN_FILENO, "/dev/null", O_RDWR);
  open_as(STDOUT_FILENO, "/dev/null", O_RDWR);
  open_as(STDERR_FILENO, "/dev/kmsg", O_WRONLY);
}

void log_to_console(std::string_view text) noexcept {
  constexpr size_t kMaxLineSize = 900;
  constexpr std::string_view kCritical = "<2>hutch-agent: ";
  const std::array parts{part_of(kCritical), part_of(text.substr(0, kMaxLineSize)), part_of("\n")};
  [[maybe_unused]] const ssize_t written = ::writev(STDERR_FILENO, parts.data(), parts.size());
}

void attempt(std::string_view step, const std::function<void()>& action) {
  try {
    action();
  } catch (const std::exception& error) {
    log_to_console(fmt::format("could not {}: {}", step, error.what()));
  }
}

}  // namespace hutch::agent
