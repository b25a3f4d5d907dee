#include <netinet/in.h>
#include <sys/socket.h>

#include <future>

#include "base/fail.h"
#include "sandbox/guest/control.h"
#include "tests/unit/catch.h"
#include "tests/unit/guest-agent/rig.h"

namespace hutch {
namespace {

using namespace std::chrono_literals;
using agent::Call;
using agent::Frame;

// Stands in for a process that writes `output` as fast as its call has room.
struct ScriptedProcess {
  std::string output;
  bool exits = true;
  std::atomic<size_t> written = 0;
  std::atomic<int> starts = 0;
  std::atomic<int> hang_ups = 0;
  std::promise<void> started;

  class Handler : public agent::CallHandler {
   public:
    Handler(ScriptedProcess& process, Call& call) : process_(process), call_(call) {}

    State advance() override {
      while (call_.has_room() && process_.written < process_.output.size()) {
        const agent::Output piece{.offset = process_.written,
                                  .bytes = process_.output.substr(process_.written, 5000)};
        call_.send(piece);
        process_.written += piece.bytes.size();
      }
      if (process_.written < process_.output.size() || !process_.exits) {
        return State::kOpen;
      }
      call_.send(agent::Exited{{.code = 7}});
      return State::kFinished;
    }

    void on_hang_up() override { ++process_.hang_ups; }

   private:
    ScriptedProcess& process_;
    Call& call_;
  };

  agent::Dispatcher script() {
    return [this](Call& call, const Frame& request) {
      call.send(agent::Started{{.id = request.as<agent::Start>().command.id}});
      if (++starts == 1) {
        started.set_value();
      }
      return std::make_unique<Handler>(*this, call);
    };
  }
};

Deadline soon() {
  return Clock::now() + 60s;
}

TEST_CASE("followed output is whole and its command starts once, wherever the stream breaks") {
  const unsigned seed = GENERATE(range(0U, 8U));
  ScriptedProcess process{.output = random_bytes(kMiB, seed)};
  AgentRig rig(process.script());
  rig.cut_streams(seed, 200 * kKiB);

  ProcessOutput output = rig.processes().stream({.shell = "scripted"});
  std::string received;
  while (const std::optional<OutputChunk> chunk = output.next()) {
    REQUIRE(chunk->offset == received.size());
    received += chunk->bytes;
  }
  CHECK((received == process.output));
  CHECK(output.exit().code == 7);
  CHECK(process.starts == 1);
  CHECK(rig.streams_made() > 4);
  CHECK(rig.streams_that_waited() == rig.streams_made() - 1);
}

TEST_CASE("a short command runs once, wherever its request or its reply is cut") {
  ScriptedProcess process{.output = "hello"};
  AgentRig rig(process.script());
  rig.cut_streams(GENERATE(range(0U, 30U)), 400);
  const CommandResult result = rig.processes().run({.shell = "scripted"});
  CHECK(result.out.bytes == "hello");
  CHECK(process.starts == 1);
}

TEST_CASE("output waits for its reader, and the agent hears when that leaves") {
  ScriptedProcess process{.output = random_bytes(4 * kMiB, 1)};
  AgentRig rig(process.script(), {.hang_up = 60s});
  {
    ProcessOutput output = rig.processes().stream({.shell = "scripted"});
    CHECK(output.next());
    CHECK(rig.calls_in_flight() == 1);
  }
  CHECK(process.written < 2 * agent::kWindowSize);
  CHECK(process.hang_ups == 1);
  CHECK(rig.calls_in_flight() == 0);
}

TEST_CASE("a quiet command is waited for until it is cancelled") {
  ScriptedProcess process{.exits = false};
  AgentRig rig(process.script(), {.ping_after = 1ms, .hang_up = 60s});
  const std::stop_source source;
  const std::jthread canceller([&] {
    process.started.get_future().wait();
    std::this_thread::sleep_for(20ms);
    source.request_stop();
  });
  const auto run = [&] { rig.processes().run({.shell = "scripted"}, "", source.get_token()); };
  CHECK(error_of(run).code() == ErrorCode::kCancelled);
  CHECK(process.hang_ups == 1);
}

TEST_CASE("an agent that answers pings cannot hold a command past its timeout") {
  ScriptedProcess process{.exits = false};
  AgentRig rig(process.script(), {.ping_after = 1ms, .reply = 20ms});
  const auto run = [&] { rig.processes().run({.shell = "scripted", .timeout_ms = 10}); };
  CHECK(error_of(run).code() == ErrorCode::kGuestUnresponsive);
}

TEST_CASE("a followed command that the agent has forgotten is not started again") {
  ScriptedProcess process{.exits = false};
  AgentRig rig(process.script());
  ProcessOutput output = rig.processes().stream({.shell = "scripted"});
  rig.forget_calls();
  CHECK(error_of([&] { output.next(); }).code() == ErrorCode::kConflict);
  CHECK(process.starts == 1);
}

TEST_CASE("preparing a guest sends the time and a fresh seed, and checks the version") {
  std::vector<agent::Prepare> requests;
  AgentRig rig([&](Call& call, const Frame& request) {
    requests.push_back(request.as<agent::Prepare>());
    call.send(agent::AgentInfo{.version = requests.size() == 1 ? agent::kProtocolVersion : 999});
    return nullptr;
  });
  GuestControl control(rig.connect());
  control.prepare({.host_name = "one"}, soon());
  CHECK(mentions(error_of([&] { control.prepare({}, soon()); }), "version 999"));
  CHECK(requests.at(0).setup.host_name == "one");
  CHECK(requests.at(0).seed != requests.at(1).seed);
  CHECK(requests.at(0).time_ns > 0);
}

TEST_CASE("in a new copy, an agent of version 1 is made to forget its finished commands") {
  const bool drops_old_calls = GENERATE(true, false);
  std::atomic<bool> has_forgotten = false;
  AgentRig rig([&](Call& call, const Frame& request) {
    has_forgotten = request.is<agent::Settle>();
    call.send(has_forgotten ? agent::Message(agent::Done{}) : agent::Message(agent::AgentInfo{1}));
    return nullptr;
  });
  GuestControl(rig.connect()).prepare({.drops_old_calls = drops_old_calls}, soon());
  CHECK(has_forgotten == drops_old_calls);
}

TEST_CASE("setting the date replaces no set-up, in an agent of either version") {
  const uint32_t version = GENERATE(1U, 2U);
  int64_t time_ns = 0;
  AgentRig rig([&](Call& call, const Frame& request) {
    if (request.is<agent::Hello>()) {
      call.send(agent::AgentInfo{version});
    } else if (version == 1) {
      const auto prepare = request.as<agent::Prepare>();
      time_ns = prepare.time_ns;
      fail(ErrorCode::kInvalidArgument, "\"{}\" is not a host name", prepare.setup.host_name);
    } else {
      time_ns = request.as<agent::SetDate>().time_ns;
      call.send(agent::Done{});
    }
    return nullptr;
  });
  GuestControl control(rig.connect());
  control.set_date(soon());
  CHECK(control.hello(soon()) == version);
  CHECK(time_ns > 0);
}

// A socket on a free loopback port.
std::pair<Fd, uint16_t> bind_loopback() {
  Fd socket(check(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "make a socket"));
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  check(::bind(socket.get(), reinterpret_cast<sockaddr*>(&address), size), "bind");
  check(::getsockname(socket.get(), reinterpret_cast<sockaddr*>(&address), &size), "find the port");
  return {std::move(socket), ntohs(address.sin_port)};
}

std::string read_to_end(int fd) {
  std::string bytes;
  std::array<char, 4096> buffer{};
  while (const size_t count = read_some(fd, to_mutable_bytes(buffer))) {
    bytes.append(buffer.data(), count);
  }
  return bytes;
}

TEST_CASE("a forwarded port carries a server's first words, and passes on a half-close") {
  const std::pair<Fd, uint16_t> bound = bind_loopback();
  AgentRig rig;
  const auto connect = [&] {
    return GuestControl(rig.connect()).connect_to_port(bound.second, soon());
  };
  CHECK(error_of(connect).code() == ErrorCode::kUnavailable);

  check(::listen(bound.first.get(), 1), "listen");
  const std::jthread server([&] {
    const Fd peer(::accept(bound.first.get(), nullptr, nullptr));
    send_all(peer.get(), to_bytes("hello "));
    send_all(peer.get(), to_bytes(read_to_end(peer.get())));
  });
  const Fd forwarded = connect();
  const std::string bytes = random_bytes(kMiB, 1);
  send_all(forwarded.get(), to_bytes(bytes));
  ::shutdown(forwarded.get(), SHUT_WR);
  CHECK((read_to_end(forwarded.get()) == "hello " + bytes));
}

}  // namespace
}  // namespace hutch
