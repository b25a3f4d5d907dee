#include "vmm/process/requests.h"

#include <fcntl.h>
#include <sys/uio.h>

#include "base/fail.h"
#include "base/io.h"
#include "base/unix_socket.h"

namespace hutch::vmm {
namespace {

Reply reply_to(Decoder& request, const Perform& perform) {
  try {
    return {.body = perform(request.get<Request>(), request)};
  } catch (const Error& error) {
    return {.error = std::string(error_code_name(error.code())), .body = error.what()};
  }
}

// The pipe refers to the pages, and copies none. They must not change until they have been read.
void lend_pages(int pipe, Bytes pages) {
  while (!pages.empty()) {
    const iovec rest{const_cast<std::byte*>(pages.data()), pages.size()};
    const ssize_t lent = ::vmsplice(pipe, &rest, 1, 0);
    if (lent < 0) {
      // Podman's seccomp profile denies vmsplice(). Any other cause fails this too.
      write_all(pipe, pages);
      return;
    }
    pages = pages.subspan(lent);
  }
}

}  // namespace

bool answer_request(int socket, const Perform& perform) try {
  std::optional<Packet> packet = receive_packet(socket);
  if (packet) {
    Decoder request(to_bytes(packet->data), packet->fds);
    send_packet(socket, to_bytes(encode(reply_to(request, perform))));
  }
  return packet.has_value();
} catch (const Error&) {
  return false;
}

void write_changes(const MemoryChanges& changes, const Fd& pipe) {
  changes.write(std::bind_front(lend_pages, pipe.get()), std::bind_front(write_all, pipe.get()));
}

void fail_unknown(Request request) {
  fail(ErrorCode::kUnsupported, "the monitor does not know request {}", static_cast<int>(request));
}

}  // namespace hutch::vmm
