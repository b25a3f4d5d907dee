// What a careless client of the relay can send, and that it harms no other client.

#include <poll.h>

#include <csignal>

#include "base/codec.h"
#include "base/io.h"
#include "base/temporary_folder.h"
#include "base/unix_socket.h"
#include "service/emulator/command.h"
#include "service/emulator/link.h"
#include "tests/unit/catch.h"

namespace hutch::emulator {
namespace {

// The kinds of Tunnel's frames.
constexpr uint32_t kOpen = 0;
constexpr uint32_t kCredit = 2;
constexpr uint32_t kClose = 4;

// A frame is its kind, its subject, and its payload behind a 32-bit size.
std::string frame_bytes(uint32_t kind, uint32_t subject, std::string_view payload) {
  return encode(kind, subject, payload);
}

std::string oversized_frame() {
  return encode(0U, 0U, UINT32_MAX);
}

std::string receive_bytes(const Fd& socket, size_t size) {
  std::string bytes(size, '\0');
  read_exact(socket.get(), to_mutable_bytes(bytes));
  return bytes;
}

bool has_ended(const Fd& socket) {
  char byte = 0;
  return read_some(socket.get(), mutable_bytes_of(byte)) == 0;
}

TEST_CASE("an empty command fails like one that cannot be run") {
  std::signal(SIGPIPE, SIG_IGN);
  auto [client, server] = make_socket_pair();
  const std::jthread thread(serve_command, std::move(server));
  std::string output;
  const auto keep = [&](int /*stream*/, std::string_view bytes) { output += bytes; };
  const int status = run_command(std::move(client), {}, -1, keep, EndSignals::kLeaveAlone);
  CHECK(status == 126);
  CHECK(output == "hutch-emulator: the command is empty\n");
}

TEST_CASE("a malformed first frame ends a command's connection, and runs nothing") {
  const std::string bytes = GENERATE(oversized_frame(), frame_bytes(kStartFrame, 0, "junk"),
                                     frame_bytes(kInputFrame, 0, encode(Command{{"true"}})));
  auto [client, server] = make_socket_pair();
  write_all(client.get(), to_bytes(bytes));
  serve_command(std::move(server));
  CHECK(has_ended(client));
}

TEST_CASE("one client's malformed frame does not end the link to the relay") {
  const TemporaryFolder folder;
  auto [near, relay] = make_socket_pair();
  Link link(std::move(near));
  link.share(listen_unix(folder.path() / "control"));
  const Fd client = connect_unix(folder.path() / "control");
  const std::string open = frame_bytes(kOpen, 0, "first");
  write_all(client.get(), to_bytes(open));
  CHECK(receive_bytes(relay, open.size()) == open);

  SECTION("a frame that makes no sense closes its connection") {
    const std::string bad = GENERATE(frame_bytes(kCredit, 0, "x"), frame_bytes(99, 0, ""));
    write_all(client.get(), to_bytes(bad));
    REQUIRE_FALSE(has_ended(relay));
    const std::string close = frame_bytes(kClose, 0, "");
    CHECK(receive_bytes(client, close.size()) == close);
  }
  SECTION("an impossible length ends that client") {
    write_all(client.get(), to_bytes(oversized_frame()));
    // The relay hears that the client's connection has ended, and does not see its own link end.
    REQUIRE_FALSE(has_ended(relay));
    CHECK(has_ended(client));
  }
  const Fd other = link.connect("second");
  CHECK_FALSE(wait_ready(link.ended_fd(), POLLIN, Clock::now()));
}

}  // namespace
}  // namespace hutch::emulator
