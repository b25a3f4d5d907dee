#include "sandbox/monitor/launcher.h"

#include <thread>

#include "base/temporary_folder.h"
#include "base/unix_socket.h"
#include "tests/unit/catch.h"

namespace hutch {
namespace {

// A killed monitor accepts nothing, and keeps its socket until the kernel has freed its memory.
TEST_CASE("a socket whose backlog is full is waited for until it closes") {
  const TemporaryFolder temporary;
  const RunFolder folder(temporary.path());
  Fd listener = listen_unix(folder.control_socket(), SOCK_SEQPACKET);
  REQUIRE(::listen(listener.get(), 0) == 0);
  const Fd queued = connect_unix(folder.control_socket(), SOCK_SEQPACKET);
  const std::jthread closer([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    listener.reset();
  });

  const HomeOptions options{.assets = {}};
  CHECK(Launcher(options).adopt(folder) == nullptr);
}

}  // namespace
}  // namespace hutch
