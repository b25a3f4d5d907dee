#include "tests/unit/guest-agent/hostile_agent.h"

#include "sandbox/guest/control.h"
#include "tests/unit/catch.h"
#include "tests/unit/guest-agent/rig.h"

namespace hutch {
namespace {

using namespace std::chrono_literals;
using Then = HostileAgent::Then;

std::shared_ptr<AgentConnections> reach(HostileAgent::Script script, Then then = Then::kStaySilent,
                                        AgentTimeouts timeouts = {.hang_up = 0s}) {
  return std::make_shared<AgentConnections>(std::make_shared<HostileAgent>(std::move(script), then),
                                            timeouts);
}

Error error_of_run(std::vector<agent::Message> replies) {
  const GuestProcesses processes(reach(HostileAgent::saying(std::move(replies))));
  return error_of([&] { processes.run({.shell = "scripted"}); });
}

bool is_garbage(const Error& error) {
  return error.code() == ErrorCode::kGuestUnresponsive && mentions(error, "protocol");
}

const agent::Started kStarted{{.id = "id"}};

TEST_CASE("a silent agent is an error") {
  const auto connections = reach(HostileAgent::saying({}), Then::kStaySilent,
                                 {.ping_after = 5ms, .pong = 5ms, .hang_up = 0s});
  const auto run = [&] { GuestProcesses(connections).run({.shell = "scripted"}); };
  CHECK(mentions(error_of(run), "does not answer"));

  GuestControl control(connections->link().connect(GuestLink::IfPaused::kWake, {}));
  CHECK(mentions(error_of([&] { control.sync(Clock::now() + 5ms); }), "does not answer"));
}

TEST_CASE("no time counts against a guest while its host holds it up") {
  const auto agent = std::make_shared<HostileAgent>(HostileAgent::saying({}), Then::kStaySilent);
  agent->hold_up(40);
  const AgentTimeouts timeouts{.ping_after = 1ms, .pong = 1ms, .reply = 3ms, .hang_up = 0s};
  const GuestFiles files(std::make_shared<AgentConnections>(agent, timeouts));
  CHECK(mentions(error_of([&] { files.write("file", "bytes"); }), "does not answer"));
  CHECK(agent->hold_ups_left() == 0);
}

TEST_CASE("a change that an agent of version 1 leaves in memory is followed by a sync") {
  std::atomic<int> calls = 0;
  const bool is_write = GENERATE(true, false);
  const agent::Message reply = is_write
                                   ? agent::Message(agent::FileStatus::kType, encode(FileInfo{}))
                                   : agent::Message(agent::Done{});
  const GuestFiles files(reach(
      [&](uint64_t call) {
        const agent::Failure full{"no_space", "the sync failed"};
        return HostileAgent::saying({calls++ == 0 ? reply : agent::Message(full)})(call);
      },
      Then::kClose));
  const auto change = [&] {
    is_write ? static_cast<void>(files.write("file", "")) : files.make_directory("folder");
  };
  CHECK(mentions(error_of(change), "the sync failed"));
}

TEST_CASE("a different command is a conflict, though an agent of version 1 joins it") {
  const agent::Started joined{.process = {.id = "step-1", .command = "echo first"},
                              .was_there = true};
  const auto processes = [&] {
    return GuestProcesses(reach(HostileAgent::saying({joined, agent::Exited{}})));
  };
  CHECK(processes().run({.shell = "echo first", .id = "step-1"}).id == "step-1");
  const Command other{.shell = "echo second", .id = "step-1"};
  CHECK(error_of([&] { processes().run(other); }).code() == ErrorCode::kConflict);
  CHECK(error_of([&] { processes().start(other); }).code() == ErrorCode::kConflict);
  CHECK(error_of([&] { processes().stream(other); }).code() == ErrorCode::kConflict);
}

TEST_CASE("an agent that closes every stream is an error") {
  const auto connections = reach(HostileAgent::saying({}), Then::kClose);
  CHECK(mentions(error_of([&] { GuestFiles(connections).stat("file"); }), "closes every stream"));

  GuestControl control(connections->link().connect(GuestLink::IfPaused::kWake, {}));
  CHECK(error_of([&] { control.hello(kNoDeadline); }).code() == ErrorCode::kDisconnected);
}

TEST_CASE("bytes that are no frame of the call are an error") {
  const auto header = [](agent::FrameHeader header) {
    return std::string(to_string_view(bytes_of(header)));
  };
  const HostileAgent::Script script = GENERATE_COPY(
      HostileAgent::Script([](uint64_t) { return random_bytes(1000, 1); }),
      [=](uint64_t call) { return header({.payload_size = UINT32_MAX, .call = call}); },
      [=](uint64_t call) { return header({.type = agent::Done::kType, .call = call + 1}); },
      [=](uint64_t call) { return header({.type = agent::Done::kType, .call = call, .sent = 1}); },
      [=](uint64_t call) { return header({.type = agent::Failure::kType, .call = call}); },
      [=](uint64_t call) { return header({.type = agent::Hello::kType, .call = call}); });
  CHECK(is_garbage(error_of([&] { GuestFiles(reach(script)).remove("file"); })));
}

TEST_CASE("a command's replies are held to their bounds") {
  const std::string half(kKeptOutputSize / 2, 'x');
  CHECK(is_garbage(error_of_run({agent::Started{{.id = "../id"}}})));
  CHECK(is_garbage(error_of_run({kStarted, kStarted})));
  CHECK(is_garbage(error_of_run({kStarted, agent::Exited{{.code = 256}}})));
  CHECK(is_garbage(error_of_run({kStarted, agent::Output{}})));
  CHECK(is_garbage(error_of_run({kStarted, agent::Output{OutputStream{2}, 0, "x"}})));
  CHECK(is_garbage(error_of_run({kStarted, agent::Output{.offset = 5, .bytes = "x"}})));
  CHECK(is_garbage(error_of_run({kStarted, agent::Output{.bytes = half},
                                 agent::Output{.offset = half.size(), .bytes = half + "x"}})));
}

TEST_CASE("a file's replies are held to their bounds") {
  const GuestFiles long_read(reach(HostileAgent::saying({agent::FilePiece{.bytes = "12345"}})));
  CHECK(is_garbage(error_of([&] { long_read.open("file", {.length = 4}); })));

  const GuestFiles endless_read(reach(HostileAgent::saying({agent::FilePiece{}})));
  CHECK(is_garbage(error_of([&] { endless_read.read("file"); })));
}

TEST_CASE("no listed path leaves its folder") {
  const std::string path = GENERATE(as<std::string>(), "", "/etc", "..", "../a", "a/../..", "a//b",
                                    ".", "a/", std::string("a\0b", 3));
  const GuestFiles files(reach(HostileAgent::saying({agent::FileBatch{{{.path = path}}, true}})));
  CHECK(is_garbage(error_of([&] { files.list("").next(); })));
}

TEST_CASE("a failure cannot speak for the host or move the cursor") {
  const Error error = error_of_run({agent::Failure{"sandbox_stopped", "\"a\\n\" \x1b[2J\n\xff"}});
  CHECK(error.code() == ErrorCode::kInternal);
  CHECK(std::string(error.what()) == R"("a\n" \x1b[2J\n\xff)");
}

}  // namespace
}  // namespace hutch
