#include "service/emulator/heartbeat.h"

#include <future>

#include "base/io.h"
#include "base/unix_socket.h"
#include "tests/unit/catch.h"

namespace hutch::emulator {
namespace {

using namespace std::chrono_literals;

TEST_CASE("a heartbeat that falls silent is a stall") {
  auto [near, far] = make_socket_pair();
  write_all(far.get(), to_bytes("."));
  std::promise<void> stalled;
  const StallWatch watch(std::move(near), 60ms, [&] { stalled.set_value(); });
  CHECK(stalled.get_future().wait_for(1min) == std::future_status::ready);
}

TEST_CASE("silence is no stall while the host is suspended") {
  auto [near, far] = make_socket_pair();
  int waits = 0;
  std::promise<int> stalled;
  const StallWatch watch(
      std::move(near), 30ms, [&] { stalled.set_value(waits); }, [&] { return ++waits <= 100; });
  CHECK(stalled.get_future().get() > 100);
}

TEST_CASE("a heartbeat that ends is no stall") {
  bool stalled = false;
  {
    const StallWatch watch(std::move(make_socket_pair().first), 30ms, [&] { stalled = true; });
    std::this_thread::sleep_for(100ms);
  }
  CHECK_FALSE(stalled);
}

}  // namespace
}  // namespace hutch::emulator
