#include "client/bytes.h"

#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fail.h"
#include "base/io.h"

namespace hutch::client {

ByteSource read_from(int fd, const std::stop_token& stop) {
  const auto read = [fd, stop](std::span<char> buffer) {
    wait_ready(fd, POLLIN, kNoDeadline, stop);
    return read_some(fd, to_mutable_bytes(buffer));
  };
  struct stat status{};
  if (::fstat(fd, &status) < 0 || !S_ISREG(status.st_mode)) {
    return read;
  }
  return {read, [fd, start = ::lseek(fd, 0, SEEK_CUR)] {
            check(::lseek(fd, start, SEEK_SET), "read the file again");
          }};
}

ByteSink write_to(int fd) {
  return [fd](std::string_view bytes) {
    while (!bytes.empty()) {
      const ssize_t count = ::write(fd, bytes.data(), bytes.size());
      if (count < 0 && (errno == EAGAIN || errno == EINTR)) {
        wait_ready(fd, POLLOUT, kNoDeadline);
      } else {
        bytes.remove_prefix(check(count, "write the output"));
      }
    }
  };
}

}  // namespace hutch::client
