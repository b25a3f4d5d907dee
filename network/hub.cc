#include "network/hub.h"

#include <csignal>

#include "base/codec.h"
#include "network/tunnel/tunnel.h"

namespace hutch::network {

Hub::Hub(HubOptions options)
    : options_(std::move(options)),
      vault_(options_.key_file.empty() ? options_.folder / "key" : options_.key_file),
      secrets_(vault_, options_.folder / "secrets"),
      authority_(vault_, options_.folder / "authority"),
      secret_proxy_(secrets_, authority_),
      links_(options_.helper, options_.spare_links),
      thread_([this] { run_loop(); }) {}

Hub::~Hub() {
  loop_.stop();
}

void Hub::run_loop() {
  // splice(2) has no MSG_NOSIGNAL, and the program's own handling of SIGPIPE is not ours to set.
  sigset_t signals;
  sigfillset(&signals);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);

  for (;;) {
    try {
      loop_.run();
      return;
    } catch (const std::exception& error) {
      options_.log(LogLevel::kError, "gateway_error", {{"error", error.what()}});
    }
  }
}

std::shared_ptr<Tunnel> Hub::open_tunnel(const Profile& profile) {
  if (!profile.tunnel()) {
    return nullptr;
  }
  const std::lock_guard lock(tunnels_mutex_);
  std::erase_if(tunnels_, [](const auto& entry) { return entry.second.expired(); });
  std::weak_ptr<Tunnel>& known = tunnels_[encode(*profile.tunnel())];
  std::shared_ptr<Tunnel> tunnel = known.lock();
  if (!tunnel) {
    const auto delete_on_loop = [this](Tunnel* unused) { loop_.post([unused] { delete unused; }); };
    tunnel.reset(new Tunnel(loop_, options_.helper, *profile.tunnel()), delete_on_loop);
    known = tunnel;
  }
  return tunnel;
}

}  // namespace hutch::network
