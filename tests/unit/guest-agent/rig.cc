#include "tests/unit/guest-agent/rig.h"

#include <algorithm>
#include <array>

#include "base/fail.h"
#include "base/io.h"
#include "base/random.h"
#include "base/unix_socket.h"
#include "guest-agent/port_forward.h"

namespace hutch {
namespace {

// Copies one way until `budget` bytes have passed or either end closes, then breaks both ways.
void copy_until_cut(int source, int sink, size_t budget) {
  std::array<char, 4096> buffer{};
  while (budget > 0) {
    const ssize_t count = ::recv(source, buffer.data(), std::min(budget, buffer.size()), 0);
    if (count <= 0 || ::send(sink, buffer.data(), count, MSG_NOSIGNAL) != count) {
      break;
    }
    budget -= count;
  }
  ::shutdown(source, SHUT_RDWR);
  ::shutdown(sink, SHUT_RDWR);
}

}  // namespace

std::string random_bytes(size_t size, unsigned seed) {
  std::mt19937 random(seed);
  std::string bytes(size, '\0');
  std::ranges::generate(bytes, [&] { return static_cast<char>(random()); });
  return bytes;
}

class AgentRig::Link : public GuestLink {
 public:
  explicit Link(AgentRig& rig) : rig_(rig) {}

  Call begin_call(const std::stop_token& /*stop*/) override { return rig_.in_flight_; }

  Fd connect(IfPaused if_paused, const std::stop_token& /*stop*/) override {
    rig_.streams_that_waited_ += if_paused == IfPaused::kWait ? 1 : 0;
    return rig_.connect();
  }

 private:
  AgentRig& rig_;
};

AgentRig::AgentRig(agent::Dispatcher script, AgentTimeouts timeouts)
    : folder_(std::filesystem::temp_directory_path() / ("hutch-agent-" + random_id())),
      workspace_(folder_ / "workspace"),
      script_(std::move(script)),
      users_(folder_),
      planner_(users_, ImageConfig{.working_folder = workspace_}),
      file_service_(workers_, users_, planner_),
      connections_(std::make_shared<AgentConnections>(std::make_shared<Link>(*this), timeouts)) {
  make_private_directories(workspace_);
  write_file(folder_ / "passwd", fmt::format("user:x:{}:{}::/:/bin/sh\n", ::getuid(), ::getgid()));
  make_server();
  loop_thread_ = std::jthread([this](const std::stop_token& stop) {
    const std::stop_callback wake(stop, [this] { loop_.stop(); });
    while (!stop.stop_requested()) {
      loop_.run_once(std::chrono::milliseconds(-1));
      server_.value().flush();
    }
  });
}

AgentRig::~AgentRig() {
  connections_->clear();
  loop_thread_ = {};
  server_.reset();
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

void AgentRig::make_server() {
  const auto dispatch = [this](agent::Call& call, const agent::Frame& request) {
    const bool is_for_files = request.header.type >= agent::MessageType::kReadFile;
    return is_for_files ? file_service_.serve(call, request) : script_(call, request);
  };
  const auto connect = [this](Fd stream, uint64_t call, agent::Connect request) {
    workers_.run([stream = std::make_shared<Fd>(std::move(stream)), call, request] {
      agent::forward_port(stream->get(), call, request);
    });
  };
  server_.emplace(loop_, dispatch, connect);
}

void AgentRig::cut_streams(unsigned seed, size_t max_bytes) {
  connections_->clear();
  const std::lock_guard lock(mutex_);
  random_.seed(seed);
  max_bytes_ = max_bytes;
}

void AgentRig::forget_calls() {
  loop_.call([this] { make_server(); });
}

Fd AgentRig::connect() {
  ++streams_made_;
  auto [host_end, agent_end] = make_socket_pair();
  const std::lock_guard lock(mutex_);
  if (max_bytes_ > 0) {
    auto [wire_end, far_end] = make_socket_pair();
    wires_.emplace_back([near = std::move(agent_end), far = std::move(wire_end),
                         up = random_() % max_bytes_, down = random_() % max_bytes_] {
      const std::jthread upward(copy_until_cut, near.get(), far.get(), up);
      copy_until_cut(far.get(), near.get(), down);
    });
    agent_end = std::move(far_end);
  }
  Fd& socket = agent_end;
  loop_.call([&] { server_.value().add_stream(std::move(socket)); });
  return std::move(host_end);
}

}  // namespace hutch
