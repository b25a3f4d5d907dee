#include "network/gateway.h"

#include "base/random.h"
#include "network/flows/tcp_service.h"
#include "network/flows/udp_service.h"
#include "network/hub.h"

namespace hutch::network {

// The part of a gateway that exists only while the guest runs: the link and its flows.
class Gateway::Session {
 public:
  Session(Gateway& gateway, Link link)
      : link_(std::move(link)),
        descriptors_(*gateway.hub_.options().descriptors,
                     gateway.profile()->settings().secret_scope, random_id()),
        context_{.loop = gateway.hub_.loop(),
                 .filter = *gateway.filter_,
                 .secret_proxy = gateway.hub_.secret_proxy(),
                 .replies = gateway.replies_,
                 .descriptors = descriptors_,
                 .resolver = {gateway.hub_.loop(), *gateway.filter_, descriptors_},
                 .sent = {gateway.hub_.loop(), gateway.bytes_sent_},
                 .received = {gateway.hub_.loop(), gateway.bytes_received_}},
        tcp_(context_, link_),
        udp_(context_, link_) {
    apply_settings();
  }

  void apply_settings() {
    tcp_.review();
    udp_.review();
    const uint64_t limit = context_.filter.profile()->settings().bytes_per_second;
    context_.sent.set_limit(limit);
    context_.received.set_limit(limit);
  }

  void reset_all() {
    tcp_.reset_all();
    udp_.reset_all();
  }

 private:
  Link link_;
  DescriptorShare descriptors_;
  FlowContext context_;
  TcpService tcp_;
  UdpService udp_;
};

Gateway::Gateway(Hub& hub, Settings settings)
    : hub_(hub),
      profile_(std::make_shared<Profile>(std::move(settings), hub.site_roots())),
      denials_(std::make_shared<DenialLog>()),
      replies_(std::make_shared<PendingReplies>()),
      filter_(std::make_unique<EgressFilter>(hub, profile_, denials_)) {}

Gateway::~Gateway() {
  disconnect();
  // A connection that carries a secret may have the log for longer.
  observe_denials({});
}

void Gateway::observe_denials(std::function<void(const Denial&)> observer) {
  denials_->set_observer(std::move(observer));
}

Fd Gateway::connect() {
  const std::shared_ptr<Tunnel> tunnel = hub_.open_tunnel(*profile());
  const auto link = std::make_shared<Link>(hub_.links().take());
  Fd tap = std::move(link->tap);
  is_connected_ = true;
  // The caller need not wait: until this task has run, the guest's packets queue in the link's
  // sockets.
  hub_.loop().post([this, tunnel, link] {
    try {
      session_.reset();
      filter_->set_tunnel(tunnel);
      session_ = std::make_unique<Session>(*this, std::move(*link));
    } catch (const Error& error) {
      hub_.options().log(LogLevel::kError, "gateway_error", {{"error", error.what()}});
    }
  });
  return tap;
}

void Gateway::disconnect() {
  if (std::exchange(is_connected_, false)) {
    hub_.loop().call([this] {
      session_.reset();
      filter_->set_tunnel(nullptr);
    });
  }
}

void Gateway::change(Settings settings, const std::function<void()>& commit) {
  const auto profile = std::make_shared<const Profile>(std::move(settings), hub_.site_roots());
  const std::shared_ptr<Tunnel> tunnel = is_connected_ ? hub_.open_tunnel(*profile) : nullptr;
  if (commit) {
    commit();
  }
  {
    const std::lock_guard lock(profile_mutex_);
    profile_ = profile;
  }
  hub_.loop().call([&] {
    const bool is_rerouted = tunnel != filter_->tunnel();
    filter_->set_profile(profile);
    filter_->set_tunnel(tunnel);
    if (session_ && is_rerouted) {
      session_->reset_all();
    }
    if (session_) {
      session_->apply_settings();
    }
  });
}

void Gateway::inherit_names(const Gateway& parent) {
  hub_.loop().call([&] { filter_->names() = parent.filter_->names(); });
}

std::shared_ptr<const Profile> Gateway::profile() const {
  const std::lock_guard lock(profile_mutex_);
  return profile_;
}

Settings Gateway::settings() const {
  return profile()->settings();
}

Traffic Gateway::traffic() const {
  return {bytes_sent_.load(std::memory_order_relaxed),
          bytes_received_.load(std::memory_order_relaxed)};
}

std::vector<Denial> Gateway::denials() const {
  return denials_->list();
}

std::string Gateway::guest_roots() const {
  const std::shared_ptr<const Profile> present = profile();
  const bool has_secrets = !present->settings().secrets.empty();
  return present->roots() + (has_secrets ? hub_.authority().certificate() : "");
}

std::vector<std::string> Gateway::guest_environment() const {
  const std::shared_ptr<const Profile> present = profile();
  std::vector<std::string> entries;
  for (const std::string& key : present->settings().secrets) {
    entries.push_back(key + "=" + placeholder_of(key));
  }
  return entries;
}

}  // namespace hutch::network
