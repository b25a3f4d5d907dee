#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <thread>

#include "base/fail.h"
#include "base/size.h"
#include "bench/scenarios/scenarios.h"
#include "guest-agent/protocol/network_plan.h"
#include "http/socket.h"

namespace hutch::bench {
namespace {

// Prints the bytes a second that it sends and receives, and the nanoseconds of a short exchange.
constexpr const char* kClientProgram = R"(
import socket, struct, sys, time
buffer = bytearray(1 << 20)
def exchange(blocks_to_send, bytes_wanted):
    start = time.perf_counter()
    with socket.socket() as connection:
        connection.connect((sys.argv[1], int(sys.argv[2])))
        connection.sendall(struct.pack("<2Q", blocks_to_send * len(buffer), bytes_wanted))
        for _ in range(blocks_to_send):
            connection.sendall(buffer)
        received = 0
        while count := connection.recv_into(buffer):
            received += count
    assert received == bytes_wanted
    return time.perf_counter() - start
steps = [
    lambda: (32 << 20) / exchange(32, 1),
    lambda: (32 << 20) / exchange(0, 32 << 20),
    lambda: sum(exchange(0, 1) for _ in range(20)) / 20 * 1e9,
]
exchange(1, 1 << 20)
for step in sys.argv[3].split():
    print(int(steps[int(step)]())))";

// A client begins with the number of bytes that it will send, and the number that it then wants.
void answer(const Fd& client, MutableBytes buffer) {
  std::array<uint64_t, 2> sizes{};
  read_exact(client.get(), mutable_bytes_of(sizes));
  auto [to_receive, to_send] = sizes;
  while (to_receive > 0) {
    const MutableBytes piece = buffer.first(std::min(to_receive, buffer.size()));
    read_exact(client.get(), piece);
    to_receive -= piece.size();
  }
  while (to_send > 0) {
    const MutableBytes piece = buffer.first(std::min(to_send, buffer.size()));
    send_all(client.get(), piece);
    to_send -= piece.size();
  }
}

void serve(const std::stop_token& stop, Fd listener) try {
  std::vector<std::byte> buffer(kMiB);
  while (wait_ready(listener.get(), POLLIN, kNoDeadline, stop)) {
    const Fd client(check(::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC), "accept"));
    answer(client, buffer);
  }
} catch (const Error&) {
  // Either this thread was told to stop, or the guest's program fails too and reports the error.
  return;
}

}  // namespace

void network_throughput(Trial& trial) {
  // The server is in this process, so the guest must be on this host.
  if (!trial.traits().is_inspectable || !trial.has("python3")) {
    return;
  }
  std::jthread server;
  const std::unique_ptr<Guest> guest = trial.subject().create();
  Fd listener = guest->listen();
  const std::string port = std::to_string(http::local_port(listener.get()));
  server = std::jthread(serve, std::move(listener));

  trial.record_own_figures(
      *guest, {"python3", "-c", kClientProgram, std::string(kLinkIpv4.gateway), port},
      {rate("tcp_send", "TCP: sending 32 MiB"), rate("tcp_receive", "TCP: receiving 32 MiB"),
       duration("tcp_connect", "TCP: connect, ask, get a byte, close")});
}

void create_unplugged(Trial& trial) {
  if (!trial.traits().is_service) {
    return;
  }
  const Metric plugged = duration("create_plugged", "create with a network");
  const Metric unplugged = duration("create_unplugged", "create with no network");
  std::array starts{std::pair(plugged, Start::kRestore), std::pair(unplugged, Start::kUnplugged)};
  // Alternate the order from round to round, so that each kind of create follows each kind of
  // teardown equally often.
  const Series* const earlier = trial.recorder().measurements().find(plugged.name);
  if (earlier != nullptr && earlier->samples.size() % 2 == 1) {
    std::ranges::reverse(starts);
  }
  for (const auto& [metric, how] : starts) {
    trial.time_start(metric, how, trial.probe());
  }
}

}  // namespace hutch::bench
