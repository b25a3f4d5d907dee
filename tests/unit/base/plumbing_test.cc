#include <poll.h>

#include <thread>

#include "base/codec.h"
#include "base/event_loop.h"
#include "base/fail.h"
#include "base/guest_memory.h"
#include "base/io.h"
#include "base/mapping.h"
#include "base/size.h"
#include "base/temporary_folder.h"
#include "base/unix_socket.h"
#include "hutch/log.h"
#include "tests/unit/catch.h"

namespace hutch {
namespace {

struct Sample {
  uint16_t number = 0;
  std::vector<std::string> words;
  std::optional<bool> flag;

  static void fields(auto& self, auto& codec) { codec(self.number, self.words, self.flag); }
  bool operator==(const Sample&) const = default;
};

TEST_CASE("sizes are read as people type them") {
  CHECK(parse_size(GENERATE("4G", "4g", "4GiB", "4 GB", "4Gi", " 4096m\r\n", "4294967296")) ==
        4 * kGiB);
  CHECK(parse_size("1.5G") == 1536 * kMiB);
  CHECK(format_size(1536 * kMiB) == "1.5 GiB");
}

TEST_CASE("what is no size is refused by name") {
  const std::string text = GENERATE("", "G", "-1G", "4X", "4 G B", "nan", "inf", "1e3");
  CHECK(mentions(error_of([&] { parse_size(text); }), "'" + text + "' is not a size"));
}

TEST_CASE("a value decodes as it was encoded, and no prefix of it does") {
  const Sample sample{.number = 7, .words = {"", std::string("a\0b", 3)}, .flag = false};
  const std::string encoded = encode(sample);
  CHECK(decode<Sample>(to_bytes(encoded)) == sample);
  for (size_t size = 0; size < encoded.size(); ++size) {
    const Error error = error_of([&] { decode<Sample>(to_bytes(encoded).first(size)); });
    CHECK(error.code() == ErrorCode::kMalformedData);
  }
}

TEST_CASE("guest memory gives no slice that leaves a region") {
  const Mapping ram = Mapping::anonymous(2 * kPageSize);
  const GuestMemory memory({{GuestAddress{kPageSize}, ram.bytes()}});
  CHECK(memory.slice(GuestAddress{kPageSize}, 2 * kPageSize));
  CHECK_FALSE(memory.slice(GuestAddress{kPageSize + 1}, 2 * kPageSize));
  CHECK_FALSE(memory.slice(GuestAddress{kPageSize - 1}, 2));
  CHECK_FALSE(memory.slice(GuestAddress{2 * kPageSize}, UINT64_MAX));
  CHECK_FALSE(memory.slice(GuestAddress{UINT64_MAX}, kPageSize + 2));
}

TEST_CASE("a watch that another handler ends is not called") {
  EventLoop loop;
  std::array<EventFd, 2> events;
  std::array<EventLoop::Watch, 2> watches;
  int calls = 0;
  for (size_t index = 0; index < events.size(); ++index) {
    events.at(index).signal();
    watches.at(index) = loop.watch(events.at(index).fd(), EPOLLIN, [&](uint32_t) {
      watches = {};
      ++calls;
    });
  }
  loop.run_once(std::chrono::milliseconds(0));
  CHECK(calls == 1);
}

TEST_CASE("a call from another thread brings back what it throws") {
  EventLoop loop;
  const std::jthread thread([&] { loop.run(); });
  const auto refuse = [] { fail(ErrorCode::kConflict, "no"); };
  CHECK(error_of([&] { loop.call(refuse); }).code() == ErrorCode::kConflict);
  loop.stop();
}

TEST_CASE("a wait ends when it is cancelled") {
  const Pipe pipe = make_pipe();
  const std::stop_source source;
  const std::jthread thread([&] { source.request_stop(); });
  const auto wait = [&] { wait_ready(pipe.reader.get(), POLLIN, kNoDeadline, source.get_token()); };
  CHECK(error_of(wait).code() == ErrorCode::kCancelled);
}

TEST_CASE("a packet carries descriptors") {
  auto [near, far] = make_socket_pair(SOCK_SEQPACKET);
  const Fd file = make_memory_file("abc");
  send_packet(near.get(), to_bytes("hello"), std::array{file.get()});
  near.reset();

  const Packet packet = receive_packet(far.get()).value_or(Packet{});
  CHECK(packet.data == "hello");
  CHECK(file_size(packet.fds.at(0).get()) == 3);
  CHECK_FALSE(receive_packet(far.get()));
}

TEST_CASE("a missing folder for temporary files is an Error") {
  ::setenv("TMPDIR", "/no/such/folder", 1);
  CHECK(mentions(error_of([] { const TemporaryFolder folder; }), "TMPDIR"));
  ::unsetenv("TMPDIR");
}

TEST_CASE("a logged value cannot start a line or move the cursor") {
  std::string logged;
  const Log log([&](std::string_view line) { logged = line; });
  log(LogLevel::kInfo, "ran", {{"text", "a\nb\x1b[2J\xff"}});
  CHECK(logged.ends_with(" level=info event=ran text=\"a\\nb\\x1b[2J\\xff\"\n"));
}

}  // namespace
}  // namespace hutch
