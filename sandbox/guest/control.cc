#include "sandbox/guest/control.h"

#include <thread>

#include "base/fail.h"
#include "base/random.h"
#include "sandbox/guest/channel.h"

namespace hutch {
namespace {

static_assert(kAgentPort == agent::kVsockPort);

// After its last stream has closed, a guest still frees the socket, and runs RCU callbacks and
// workqueues. Whatever is unfinished in a template is done again by every sandbox, as it starts.
constexpr auto kTimeToComeToRest = std::chrono::milliseconds(250);

uint32_t checked_version(const agent::AgentInfo& info) {
  if (info.version < agent::kOldestProtocolVersion || info.version > agent::kProtocolVersion) {
    fail(ErrorCode::kUnsupported,
         "the sandbox's agent speaks version {} of the protocol, and this Hutch speaks {} to {}; "
         "use the Hutch that made the sandbox, or wake it cold",
         info.version, agent::kOldestProtocolVersion, agent::kProtocolVersion);
  }
  return info.version;
}

int64_t nanoseconds_since_1970() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

agent::Prepare prepare_request(const GuestSetup& setup) {
  agent::Prepare request{.time_ns = nanoseconds_since_1970(),
                         .seed = std::string(agent::Prepare::kSeedSize, '\0'),
                         .setup = setup};
  fill_random(to_mutable_bytes(request.seed));
  return request;
}

}  // namespace

struct GuestControl::State {
  // The channel does not read ahead, since after connect_to_port() the bytes that follow the reply
  // belong to the TCP connection.
  State(Fd stream, std::stop_token stop) : channel(std::move(stream), 0, std::move(stop)) {}
  ~State() { channel.hang_up(); }

  template <typename Reply>
  Reply ask(const agent::Message& request, Deadline deadline) {
    const uint64_t call = new_call_id();
    std::string bytes;
    agent::append_frame(bytes, {.call = call}, request);
    if (!channel.send(bytes, deadline)) {
      fail_silent();
    }
    const std::optional<agent::Frame> frame = channel.receive(deadline);
    if (!frame) {
      fail_silent();
    }
    if (frame->header.call != call) {
      fail_garbage("a frame is out of order");
    }
    if (frame->is<agent::Failure>()) {
      throw_failure(*frame);
    }
    return reply_as<Reply>(*frame);
  }

  AgentChannel channel;
  uint32_t version = 0;
};

GuestControl::GuestControl(Fd stream, std::stop_token stop)
    : state_(std::make_unique<State>(std::move(stream), std::move(stop))) {}
GuestControl::GuestControl(GuestControl&&) noexcept = default;
GuestControl& GuestControl::operator=(GuestControl&&) noexcept = default;
GuestControl::~GuestControl() = default;

uint32_t GuestControl::hello(Deadline deadline) {
  return checked_version(state_->ask<agent::AgentInfo>(agent::Hello{}, deadline));
}

void GuestControl::prepare(const GuestSetup& setup, Deadline deadline) {
  const auto info = state_->ask<agent::AgentInfo>(prepare_request(setup), deadline);
  state_->version = checked_version(info);
  if (info.version < 4 && (!setup.user.empty() || setup.runs_entrypoint)) {
    fail(ErrorCode::kUnsupported,
         "an earlier Hutch saved this guest, so it cannot be given a user or an entrypoint");
  }
  if (info.version == 1 && setup.drops_old_calls) {
    // An agent of version 1 frees the ids of the commands that had finished only at a Settle.
    state_->ask<agent::Done>(agent::Settle{}, deadline);
  }
}

uint32_t GuestControl::version() const {
  return state_->version;
}

void GuestControl::set_date(Deadline deadline) {
  if (hello(deadline) > 1) {
    state_->ask<agent::Done>(agent::SetDate{nanoseconds_since_1970()}, deadline);
    return;
  }
  // Version 1 has no SetDate, so send it a Prepare with an invalid host name. The agent sets the
  // date, and then refuses the name before it replaces the environment, the roots or the link.
  try {
    state_->ask<agent::AgentInfo>(prepare_request({.host_name = "?"}), deadline);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kInvalidArgument) {
      throw;
    }
  }
}

bool GuestControl::use_kvm_clock(Deadline deadline) {
  if (hello(deadline) == 1) {
    return false;
  }
  state_->ask<agent::Done>(agent::UseKvmClock{}, deadline);
  return true;
}

bool GuestControl::has_working_job(Deadline deadline) {
  return hello(deadline) >= 5 &&
         state_->ask<agent::JobsState>(agent::AskJobs{}, deadline).keep_awake;
}

void GuestControl::sync(Deadline deadline) {
  state_->ask<agent::Done>(agent::Sync{}, deadline);
}

void GuestControl::settle(Deadline deadline) {
  state_->ask<agent::Done>(agent::Settle{}, deadline);
  state_->channel.hang_up(deadline);
  std::this_thread::sleep_for(kTimeToComeToRest);
}

void GuestControl::mount(const SlotMount& volume, Deadline deadline) {
  state_->ask<agent::Done>(agent::Mount{volume}, deadline);
}

void GuestControl::unmount(uint32_t slot, Deadline deadline) {
  state_->ask<agent::Done>(agent::Unmount{.slot = slot, .write_back = true}, deadline);
}

void GuestControl::abandon(uint32_t slot, Deadline deadline) {
  state_->ask<agent::Done>(agent::Unmount{.slot = slot, .write_back = false}, deadline);
}

Fd GuestControl::connect_to_port(uint16_t port, Deadline deadline) && {
  state_->ask<agent::Done>(agent::Connect{port}, deadline);
  return std::move(*this).release();
}

Fd GuestControl::release() && {
  return std::move(state_->channel).release();
}

}  // namespace hutch
