#include "vmm/process/capture.h"

#include <unistd.h>

#include <climits>

#include "base/fail.h"
#include "base/io.h"
#include "vmm/process/requests.h"

namespace hutch::vmm {
namespace {

// The child has no thread but this one, and KVM's descriptors do not work in it.
[[noreturn]] void serve_capture(int socket, const std::string& state,
                                const MemoryChanges& changes) noexcept {
  // Otherwise a stream that the monitor closes would stay open until the save is over.
  ::close_range(0, socket - 1, 0);
  ::close_range(socket + 1, UINT_MAX, 0);

  const auto perform = [&](Request request, Decoder& argument) {
    if (request == Request::kSaveState) {
      write_all(argument.get<Fd>().get(), to_bytes(state));
    } else if (request == Request::kSaveMemory) {
      write_changes(changes, argument.get<Fd>());
    } else {
      fail_unknown(request);
    }
    return std::string();
  };
  while (answer_request(socket, perform)) {
  }
  ::_exit(0);
}

}  // namespace

void capture(Machine& running, const Fd& socket, Fd next_scratch) {
  try {
    running.freeze();
    const std::string state = running.save_state();
    const MemoryChanges changes = running.memory_changes();
    if (check(::fork(), "copy the monitor") == 0) {
      serve_capture(socket.get(), state, changes);
    }
    running.seal_root_disk(std::move(next_scratch));
  } catch (...) {
    running.thaw();
    throw;
  }
  running.thaw();
}

}  // namespace hutch::vmm
