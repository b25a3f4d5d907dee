#include "network/flows/tcp_flow.h"

#include <array>

#include "base/unix_socket.h"
#include "http/socket.h"
#include "network/proxy/plain_http.h"
#include "network/socket.h"

namespace hutch::network {
namespace {

constexpr uint32_t kEveryChange = EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET;
// How long a connection to an address that is not known to be allowed has to send an allowed name.
constexpr std::chrono::seconds kSniffTimeout(1);
// How long a guest is silent before the proxy is asked for a server that may speak first.
constexpr std::chrono::seconds kServerFirstDelay(1);

// No server speaks first there, and a slow client's plain HTTP must not be taken for a tunnel's.
bool is_web_port(uint16_t port) {
  return port == 80 || port == 443;
}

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
  // Stop counting as a pending reply now: a relay's thread may hold `reply_` a little longer.
  reply_->until = Deadline();
  set_reset_on_close(has_ended_well_ ? guest_ : server_, !has_ended_well_);
}

void TcpFlow::begin() {
  Pump::prepare(guest_.get());
  const EgressFilter& filter = context_.filter;
  const Refusal refusal = filter.judge(destination_, "");
  if (!refusal && !filter.is_proxied(destination_)) {
    dial();
  } else if (!refusal && is_web_port(destination_.endpoint.port)) {
    reply_->until = Deadline();
  } else if (!refusal) {
    sniff_timer_.emplace(context_.loop, guarded([this] { dial(); }));
    sniff_timer_->start(kServerFirstDelay);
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
  if (relay_ && outbound_.is_done()) {
    relay_->note_half_close();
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
  // Wait for a whole ClientHello or HTTP head only if a rule, a secret or the proxy depends on the
  // name. Otherwise take what name there is, for judging again after a change of settings.
  if (filter.policy().has_name_rules() || !filter.profile()->settings().secrets.empty() ||
      filter.is_proxied(destination_)) {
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
  kind_ = sniffed.kind;
  claim_ = sniffed.name;
  is_nameless_web_ = !first_bytes.empty() && sniffed.is_nameless_web(destination_.endpoint.port);
  tracker_.choose_protocol(sniffed, first_bytes);
  if (!is_connected_) {
    reply_->until = kNoDeadline;
  }
  if (must_resolve_claim()) {
    resolve_claim();
  } else {
    decide();
  }
}

// Whether the claimed name is allowed but is not known to resolve to this address, and either the
// policy or the proxy needs to know.
bool TcpFlow::must_resolve_claim() const {
  const EgressFilter& filter = context_.filter;
  if (claim_.empty() || filter.policy().judge(destination_, claim_)) {
    return false;
  }
  return filter.judge(destination_, claim_) ||
         (filter.is_proxied(destination_) && !filter.policy().judge_name(claim_) &&
          filter.name_of(destination_, claim_).empty());
}

void TcpFlow::resolve_claim() {
  stage_ = Stage::kResolvingClaim;
  const bool is_ipv4 = destination_.endpoint.address.is_ipv4();
  const Question question{.name = claim_, .type = is_ipv4 ? RecordType::kA : RecordType::kAaaa};
  context_.resolver.ask(question, guarded([this](const std::string&) {
                          decide();
                          advance();
                        }));
}

Refusal TcpFlow::judge() const {
  const EgressFilter& filter = context_.filter;
  return is_nameless_web_
             ? filter.judge_nameless(destination_, "a connection with no name in SNI or Host")
             : filter.judge(destination_, claim_);
}

void TcpFlow::decide() {
  if (const Refusal refusal = judge()) {
    deny(*refusal);
  }
  stage_ = Stage::kDialling;
  if (!has_dialled_) {
    dial();
  }
  admit();
}

void TcpFlow::dial() {
  has_dialled_ = true;
  EgressFilter& filter = context_.filter;
  const bool wants_name =
      filter.is_proxied(destination_) && (!is_nameless_web_ || destination_.is_stand_in);
  const std::string name = wants_name ? filter.name_of(destination_, claim_) : "";
  if (!filter.is_proxied(destination_, name)) {
    attach(filter.dial(destination_, SOCK_STREAM));
  } else if (name.empty() || destination_.is_stand_in) {
    dial_proxy(name);
  } else {
    // The name may have other addresses than the guest was told of, or may have new ones by now.
    const auto go_on = [this, &filter, name](const std::vector<Address>& addresses) {
      dial_proxy(filter.may_give_proxy(name, destination_.endpoint.port, addresses) ? name : "");
    };
    context_.resolver.find_addresses(name, guarded(go_on));
  }
}

// With no name, the proxy is given the address that was judged.
void TcpFlow::dial_proxy(const std::string& name) {
  const bool is_plain_http = kind_ == SniffedProtocol::Kind::kHttp;
  if (name.empty() && destination_.is_stand_in) {
    deny("this address stands in for no name that the connection may use; look the name up again");
  }
  if (is_plain_http && !claim_.empty() && name != claim_) {
    deny(fmt::format(
        "a proxy sends plain HTTP wherever its Host leads, so {} must be allowed, resolve to this "
        "address, and have no address that is denied",
        claim_));
  }
  const auto& [address, port] = destination_.endpoint;
  const http::TcpAddress origin{name.empty() ? address.text() : name, port};
  const auto go_on = [this, origin, is_plain_http](const Refusal& failure) {
    Fd socket = proxy_dial_->take_socket();
    proxy_dial_.reset();
    if (failure) {
      deny(*failure);
    }
    attach(std::move(socket));
    if (is_plain_http) {
      relay_plain_http(origin);
    }
    admit();
  };
  proxy_dial_.emplace(context_.loop, *context_.filter.proxy(),
                      is_plain_http ? std::nullopt : std::optional(origin.text()), guarded(go_on));
}

// Goes on once the connection has been judged and has a server, in whichever order.
void TcpFlow::admit() {
  if (stage_ != Stage::kDialling || !server_) {
    return;
  }
  const bool has_secrets = !context_.filter.profile()->settings().secrets.empty();
  if (kind_ == SniffedProtocol::Kind::kTls && has_secrets) {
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
    if (is_wanted && !inbound_.is_done()) {
      intercept();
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

// The relay takes the server's place, so its traffic is counted and limited like any other.
void TcpFlow::start_relay(const std::function<RelayPool::Handle(Interception)>& start) try {
  const EgressFilter& filter = context_.filter;
  auto [ours, relays] = make_socket_pair(SOCK_STREAM | SOCK_NONBLOCK);
  server_watch_ = {};
  is_connected_ = false;
  reply_->proxy = ProxyState::kBusy;
  relay_.emplace(start({.guest = std::move(relays),
                        .server = std::move(server_),
                        .name = claim_,
                        .endpoint = destination_.endpoint,
                        .profile = filter.profile(),
                        .denials = filter.denials(),
                        .reply = reply_}));
  attach(std::move(ours));
} catch (const Error& error) {
  deny(error.what());
}

void TcpFlow::relay_plain_http(const http::TcpAddress& origin) {
  const EgressFilter& filter = context_.filter;
  const auto serve = [proxy = filter.proxy(), origin](Interception work,
                                                      const std::stop_token& stop) {
    serve_plain_http(std::move(work), *proxy, origin, stop);
  };
  start_relay([&](Interception work) {
    return filter.plain_relays().start(std::move(work), context_.descriptors.sandbox(), serve);
  });
}

void TcpFlow::intercept() {
  secrets_profile_ = context_.filter.profile();
  start_relay([this](Interception work) {
    return context_.secret_proxy.start(std::move(work), context_.descriptors.sandbox());
  });
}

void TcpFlow::deny(const std::string& reason) const {
  context_.filter.record("tcp", destination_, claim_, reason);
  throw Error(ErrorCode::kPermissionDenied, reason);
}

bool TcpFlow::is_still_allowed() {
  const EgressFilter& filter = context_.filter;
  if (secrets_profile_ &&
      !SecretProxy::survives_change(secrets_profile_->settings(), filter.profile()->settings())) {
    return false;
  }
  const Refusal refusal = judge();
  if (refusal) {
    filter.record("tcp", destination_, claim_, *refusal);
  }
  return !refusal;
}

}  // namespace hutch::network
