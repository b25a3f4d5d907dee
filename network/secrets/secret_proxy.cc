#include "network/secrets/secret_proxy.h"

#include <algorithm>

#include "base/fail.h"

namespace hutch::network {
namespace {

constexpr size_t kMaxWorkers = 4096;
constexpr ptrdiff_t kMaxWorkersPerSandbox = 128;

}  // namespace

bool SecretProxy::Handle::is_valid_under(const Settings& settings) const {
  const Settings& old = profile_->settings();
  return settings.secrets == old.secrets && settings.secret_scope == old.secret_scope &&
         settings.ca_roots == old.ca_roots;
}

bool SecretProxy::is_wanted(const Settings& settings, const std::string& name,
                            uint16_t port) const {
  return !store_.find_for(settings, name, port).empty();
}

SecretProxy::Handle SecretProxy::start(Interception interception) {
  workers_.remove_if([](const Worker& worker) { return worker.is_done.load(); });
  if (std::ranges::count(workers_, interception.denials, &Worker::sandbox) >=
      kMaxWorkersPerSandbox) {
    fail(ErrorCode::kLimitExceeded, "a sandbox has at most {} connections to its secrets' hosts",
         kMaxWorkersPerSandbox);
  }
  if (workers_.size() >= kMaxWorkers) {
    fail(ErrorCode::kLimitExceeded, "all sandboxes have at most {} connections to secrets' hosts",
         kMaxWorkers);
  }
  std::shared_ptr<const Profile> profile = interception.profile;
  Worker& worker = workers_.emplace_back();
  worker.sandbox = interception.denials;
  auto serve = [this, &worker, work = std::move(interception)](std::stop_token stop) mutable {
    serve_interception(std::move(work), store_, authority_, stop);
    worker.is_done = true;
  };
  try {
    worker.thread = std::jthread(std::move(serve));
  } catch (const std::system_error& error) {
    workers_.pop_back();
    fail(ErrorCode::kLimitExceeded, "cannot start a thread: {}", error.what());
  }
  return {worker.thread.get_stop_source(), std::move(profile)};
}

}  // namespace hutch::network
