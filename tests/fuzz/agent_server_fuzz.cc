// The agent's server against frames in any order on several streams. Requests are decoded and
// answered, but never carried out.

#include <array>

#include "base/unix_socket.h"
#include "guest-agent/server.h"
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

}  // namespace

void run(Input& input) {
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
