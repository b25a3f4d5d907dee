// The agent's server against frames in any order on several streams. Requests are decoded and
// answered, but never carried out. Also the text that the agent parses: passwd and group files,
// user names, paths and environment entries.

#include <array>

#include "base/temporary_folder.h"
#include "base/unix_socket.h"
#include "guest-agent/files/paths.h"
#include "guest-agent/processes/launch.h"
#include "guest-agent/protocol/folder_messages.h"
#include "guest-agent/server.h"
#include "hutch/error.h"
#include "tests/fuzz/fuzz.h"

namespace hutch::fuzz {
namespace {

using agent::MessageType;

class Echo : public agent::CallHandler {
 public:
  explicit Echo(agent::Call& call) : call_(call) {}

  void on_request(const agent::Frame& request) override {
    const auto piece = request.as<agent::FilePiece>();
    call_.send(piece);
    is_finished_ = piece.last;
  }

  State advance() override { return is_finished_ ? State::kFinished : State::kOpen; }

 private:
  agent::Call& call_;
  bool is_finished_ = false;
};

std::unique_ptr<agent::CallHandler> dispatch(agent::Call& call, const agent::Frame& request) {
  if (request.is<agent::Start>()) {
    call.send(agent::Started{{.id = request.as<agent::Start>().command.id}});
  } else if (request.is<agent::Prepare>()) {
    request.as<agent::Prepare>();
  } else if (request.is<agent::WriteFile>()) {
    call.send(request.as<agent::WriteFile>().piece);
  }
  return std::make_unique<Echo>(call);
}

std::string any_frame(Input& input) {
  constexpr std::array kTypes{
      MessageType::kAck,       MessageType::kPing,    MessageType::kHangUp,
      MessageType::kNext,      MessageType::kPrepare, MessageType::kConnect,
      MessageType::kFilePiece, MessageType::kStart,   MessageType::kWriteFile};
  // Payloads are in whole headers, so that a count often falls on a frame's edge.
  constexpr uint64_t kUnit = sizeof(agent::FrameHeader);
  const agent::FrameHeader header{
      .call = input.below(3),
      .sent = kUnit * input.usually_below<uint64_t>(4),
      .received = input.one_in(2) ? input.usually_below<uint64_t>(99) : 0};
  std::string payload = input.text(input.below(8));
  payload.resize(kUnit * input.below(3));
  std::string frame;
  append_frame(frame, header, {kTypes.at(input.below(kTypes.size())), payload});
  return input.one_in(32) ? input.text(input.below(64)) : frame;
}

// A sound request with a few bytes changed, if it still decodes.
template <typename Request>
std::optional<Request> decode_damaged(Input input, const Request& request) try {
  return agent::decode_body<Request>(to_bytes(input.damage(encode(request))));
} catch (const Error& error) {
  require(error.code() == ErrorCode::kMalformedData);
  return std::nullopt;
}

void fuzz_requests(const Input& input) {
  const agent::FileTarget target{"user", "a/b"};
  const GuestSetup setup{
      .host_name = "a", .environment = {"A=b"}, .shared_link = SharedLink{.name_servers = {"a"}}};
  const auto decode_each = [&](const auto&... requests) { (decode_damaged(input, requests), ...); };
  decode_each(agent::Prepare{.setup = setup}, agent::SetDate{}, agent::Mount{{5, "a"}},
              agent::Unmount{}, agent::Attach{"id"}, agent::Input{"id", "bytes"},
              agent::Signal{"id"}, agent::Resize{"id"}, agent::ReadFile{target},
              agent::WriteFile{target, 0644, {"bytes"}}, agent::ListFiles{target},
              agent::Stat{target}, agent::Remove{target}, agent::Rename{target, "c"},
              agent::MakeDirectory{target}, agent::MakeSymlink{target, "c"}, agent::SetMode{target},
              agent::MakeJob{"id"}, agent::ReadFolder{target, {{"a"}}},
              agent::WriteFolder{target, true, {{{"a"}}}}, agent::WatchFolder{target, {"a"}});
}

// Plans a command, which starts nothing, against account files that a guest may have damaged.
void fuzz_launch(Input input) {
  static const TemporaryFolder kEtc;
  replace_file(kEtc.path() / "passwd",
               input.damage("root:x:0:0::/root:/bin/sh\nann:x:7:8:Ann:/home/ann:/bin/sh\n"),
               Durability::kCached);
  replace_file(kEtc.path() / "group", input.damage("staff:x:8:\nwheel:x:10:bob,ann\n"),
               Durability::kCached);
  agent::Users users(kEtc.path());
  const Command command{
      .argv = {"ls", "-l"}, .environment = {"PATH=/a::b", "A=b"}, .user = "ann:wheel"};
  try {
    const agent::User user = users.find(input.one_in(2) ? "ann" : input.damage("7:wheel"));
    require(user.uid != UINT32_MAX && user.gid != UINT32_MAX && !user.groups.empty());
    require(agent::resolve("/workspace", input.damage("./a//../b/")).is_absolute());
    if (std::optional<agent::Start> start = decode_damaged(input, agent::Start{command})) {
      // A folder would be looked up on this host.
      start->command.cwd.clear();
      for (const std::string& entry :
           agent::LaunchPlanner(users).plan(start->command).environment) {
        require(entry.find('=') != std::string::npos);
      }
    }
  } catch (const Error& error) {
    require(error.code() == ErrorCode::kInvalidArgument);
  }
}

}  // namespace

void run(Input& input) {
  fuzz_requests(input);
  fuzz_launch(input);

  EventLoop loop;
  agent::Server server(loop, dispatch, [](Fd, uint64_t, agent::Connect) {});
  std::array<Fd, 3> streams;
  while (!input.empty()) {
    Fd& stream = streams.at(input.below(streams.size()));
    if (!stream || input.one_in(8)) {
      std::pair<Fd, Fd> ends = make_socket_pair();
      stream = std::move(ends.first);
      server.add_stream(std::move(ends.second));
    }
    const std::string frame = any_frame(input);
    if (::send(stream.get(), frame.data(), frame.size(), MSG_DONTWAIT | MSG_NOSIGNAL) < 0) {
      stream.reset();
    }
    if (input.one_in(2)) {
      loop.run_once(std::chrono::milliseconds(0));
      server.flush();
    }
  }
}

}  // namespace hutch::fuzz
