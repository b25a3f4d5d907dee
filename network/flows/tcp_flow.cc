#include "network/flows/tcp_flow.h"

#include <array>

#include "base/unix_socket.h"
#include "http/socket.h"
#include "network/socket.h"

namespace hutch::network {
namespace {

constexpr uint32_t kEveryChange = EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET;
// How long a connection to an address that is not known to be allowed has to send an allowed name.
constexpr std::chrono::seconds kSniffTimeout(1);

void set_reset_on_close(const Fd& socket, bool reset) {
  const linger option{.l_onoff = reset ? 1 : 0, .l_linger = 0};
  ::setsockopt(socket.get(), SOL_SOCKET, SO_LINGER, &option, sizeof option);
}

void throw_if_broken(uint32_t events) {
  if ((events & EPOLLERR) != 0) {
    fail(ErrorCode::kDisconnected, "the connection is broken");
  }
}

}  // namespace

TcpFlow::TcpFlow(FlowContext& context, Fd guest, const Endpoint& dialled)
    : context_(context),
      destination_(context.filter.locate(dialled)),
      guest_(std::move(guest)),
      reply_(context.replies->add(kNoDeadline)),
      outbound_(context.loop, context.sent, tracker_, Side::kGuest,
                [this] { guarded([this] { advance(); })(); }),
      inbound_(context.loop, context.received, tracker_, Side::kServer,
               [this] { guarded([this] { advance(); })(); }) {}

TcpFlow::~TcpFlow() {
  // Stop counting as a pending reply now: the secret proxy's thread may hold `reply_` a little
  // longer.
  reply_->until = Deadline();
  set_reset_on_close(has_ended_well_ ? guest_ : server_, !has_ended_well_);
}

void TcpFlow::begin() {
  Pump::prepare(guest_.get());
  const EgressFilter& filter = context_.filter;
  const Refusal refusal = filter.judge(destination_, "");
  if (!refusal) {
    attach(filter.dial(destination_, SOCK_STREAM));
  } else if (filter.policy().admits_some_name(destination_)) {
    // The guest may have resolved the name before a snapshot or before the supervisor restarted,
    // which the name table does not remember. So wait for SNI or Host.
    sniff_timer_.emplace(context_.loop, guarded([this, refusal] { deny(*refusal); }));
    sniff_timer_->start(kSniffTimeout);
  } else {
    deny(*refusal);
  }
  const auto on_guest_event = [this](uint32_t events) {
    if ((events & EPOLLRDHUP) != 0 && !std::exchange(has_guest_finished_, true)) {
      // The guest has half-closed. If the server stays silent, only a keep-alive probe will show
      // that the guest's socket is gone.
      http::tune_tcp(guest_.get());
    }
    advance();
    throw_if_broken(events);
  };
  guest_watch_ = context_.loop.watch(guest_.get(), kEveryChange, guarded(on_guest_event));
}

void TcpFlow::attach(Fd server) {
  server_ = std::move(server);
  Pump::prepare(server_.get());
  const auto on_server_event = [this](uint32_t events) {
    is_connected_ = true;
    advance();
    throw_if_broken(events);
  };
  server_watch_ = context_.loop.watch(server_.get(), kEveryChange, guarded(on_server_event));
}

void TcpFlow::advance() {
  if (stage_ == Stage::kSniffing) {
    sniff();
  }
  if (!is_connected_) {
    return;
  }
  inbound_.run(server_.get(), guest_.get());
  if (stage_ == Stage::kAdmitted) {
    outbound_.run(guest_.get(), server_.get());
  }
  if (interception_ && outbound_.is_done()) {
    interception_->note_half_close();
  }
  note_pending_reply();
  if (inbound_.is_done() && outbound_.is_done()) {
    has_ended_well_ = true;
    end();
  }
}

// Before the first call, the reply is pending with no deadline: the guest awaits the connect, which
// the kernel times out.
void TcpFlow::note_pending_reply() {
  if (inbound_.is_done()) {
    reply_->until = Deadline();
  } else if (reply_->proxy != ProxyState::kAbsent || stage_ == Stage::kResolvingClaim ||
             stage_ == Stage::kFindingSecrets) {
    reply_->until = Clock::now() + ReplyTracker::kLongestWait;
  } else {
    reply_->until = tracker_.awaited_until();
  }
}

void TcpFlow::sniff() {
  std::array<char, SniffedProtocol::kMaxSize> bytes;  // NOLINT(*-member-init): filled by recv()
  const ssize_t size = ::recv(guest_.get(), bytes.data(), bytes.size(), MSG_PEEK);
  if (size < 0 && errno == EAGAIN) {
    return;
  }
  const std::string_view first_bytes(bytes.data(), check(size, "read"));
  const SniffedProtocol sniffed = sniff_protocol(first_bytes);
  const EgressFilter& filter = context_.filter;
  // Wait for a whole ClientHello or HTTP head only if a rule or a secret depends on the name.
  // Otherwise take what name there is, for judging again after a change of settings.
  if (filter.policy().has_name_rules() || !filter.profile()->settings().secrets.empty()) {
    if (sniffed.kind == SniffedProtocol::Kind::kIncomplete && !has_guest_finished_) {
      return;
    }
    // A server takes an urgent byte out of the stream, and so would see another opening.
    if (sniffed.kind == SniffedProtocol::Kind::kIncomplete || ::sockatmark(guest_.get()) == 1 ||
        sniffed.kind == SniffedProtocol::Kind::kMalformedTls) {
      deny("its TLS ClientHello or HTTP request cannot be read");
    }
  }
  sniff_timer_.reset();
  claim_ = sniffed.name;
  is_nameless_web_ = !first_bytes.empty() && sniffed.is_nameless_web(destination_.endpoint.port);
  tracker_.choose_protocol(sniffed, first_bytes);
  if (!claim_.empty() && filter.judge(destination_, claim_) &&
      !filter.policy().judge(destination_, claim_)) {
    resolve_claim(sniffed.kind);
  } else {
    decide(sniffed.kind);
  }
}

// The claimed name is allowed, but is not known to resolve to this address. Look it up to find out.
void TcpFlow::resolve_claim(SniffedProtocol::Kind kind) {
  stage_ = Stage::kResolvingClaim;
  const bool is_ipv4 = destination_.endpoint.address.is_ipv4();
  const Question question{.name = claim_, .type = is_ipv4 ? RecordType::kA : RecordType::kAaaa};
  context_.resolver.ask(question, guarded([this, kind](const std::string&) {
                          decide(kind);
                          advance();
                        }));
}

Refusal TcpFlow::judge() const {
  const EgressFilter& filter = context_.filter;
  return is_nameless_web_
             ? filter.judge_nameless(destination_, "a connection with no name in SNI or Host")
             : filter.judge(destination_, claim_);
}

void TcpFlow::decide(SniffedProtocol::Kind kind) {
  const EgressFilter& filter = context_.filter;
  if (const Refusal refusal = judge()) {
    deny(*refusal);
  }
  if (!server_) {
    attach(filter.dial(destination_, SOCK_STREAM));
  }
  if (kind == SniffedProtocol::Kind::kTls && !filter.profile()->settings().secrets.empty()) {
    find_secrets();
  } else {
    stage_ = Stage::kAdmitted;
  }
}

void TcpFlow::find_secrets() {
  stage_ = Stage::kFindingSecrets;
  const std::shared_ptr<const Profile> profile = context_.filter.profile();
  const auto go_on = guarded([this, profile](bool is_wanted, const Refusal& failure) {
    if (profile != context_.filter.profile()) {
      find_secrets();
      return;
    }
    if (failure) {
      deny(*failure);  // A secret is damaged, and so its hosts are unknown.
    }
    try {
      if (is_wanted && !inbound_.is_done()) {
        intercept();
      }
    } catch (const Error& error) {
      deny(error.what());
    }
    stage_ = Stage::kAdmitted;
    advance();
  });
  context_.secret_proxy.ask_if_wanted(
      profile, claim_, destination_.endpoint.port,
      [&loop = context_.loop, go_on, kept = claim()](bool is_wanted, const Refusal& failure) {
        loop.post([go_on, is_wanted, failure] { go_on(is_wanted, failure); });
      });
}

// The proxy takes the server's place, so its traffic is counted and limited like any other.
void TcpFlow::intercept() {
  const EgressFilter& filter = context_.filter;
  auto [ours, proxys] = make_socket_pair(SOCK_STREAM | SOCK_NONBLOCK);
  server_watch_ = {};
  is_connected_ = false;
  reply_->proxy = ProxyState::kBusy;
  interception_.emplace(context_.secret_proxy.start({.guest = std::move(proxys),
                                                     .server = std::move(server_),
                                                     .name = claim_,
                                                     .endpoint = destination_.endpoint,
                                                     .profile = filter.profile(),
                                                     .denials = filter.denials(),
                                                     .reply = reply_},
                                                    context_.descriptors.sandbox()));
  attach(std::move(ours));
}

void TcpFlow::deny(const std::string& reason) const {
  context_.filter.record("tcp", destination_, claim_, reason);
  throw Error(ErrorCode::kPermissionDenied, reason);
}

bool TcpFlow::is_still_allowed() {
  const EgressFilter& filter = context_.filter;
  if (interception_ && !interception_->is_valid_under(filter.profile()->settings())) {
    return false;
  }
  const Refusal refusal = judge();
  if (refusal) {
    filter.record("tcp", destination_, claim_, *refusal);
  }
  return !refusal;
}

}  // namespace hutch::network
