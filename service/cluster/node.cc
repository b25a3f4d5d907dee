#include "service/cluster/node.h"

#include <csignal>
#include <thread>

#include "base/fail.h"
#include "base/text.h"
#include "base/ticker.h"
#include "network/hub.h"
#include "sandbox/home_impl.h"
#include "sandbox/images.h"
#include "sandbox/lifecycle/templates.h"
#include "service/cluster/node_server.h"

namespace hutch::cluster {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds kTick(100);
constexpr milliseconds kRetryDelay(1000);
constexpr int kRenewalsPerTerm = 5;
// Spares most creates a write, of a key that all nodes share.
constexpr int64_t kSecondsBetweenUseNotes = 60;

std::shared_ptr<Home> open_home(const NodeOptions& node) {
  HomeOptions options = node.home;
  options.assets.imported_images = imported_images_folder(options.path);
  // A separate home, since clear_leftovers() would delete a local service's sandboxes.
  options.path /= "node";
  options.collects_garbage = false;  // Its layers are a cache, which clear_leftovers() trims.
  options.cpu_level = node.config.cpu_level;
  options.network.key_file = node.config.key_file;
  return std::make_shared<Home>(std::move(options));
}

}  // namespace

Node::Node(NodeOptions options)
    : options_(std::move(options)),
      bucket_(options_.config.store),
      layer_store_(bucket_),
      records_(bucket_),
      lease_(records_, HostClock::real(), options_.sandbox_id, options_.job,
             options_.config.lease_duration),
      home_(open_home(options_)),
      sandbox_(home_, options_.sandbox_id) {
  sandbox_.set_hooks({.on_denial = [this](const network::Denial& denial) { note_denial(denial); }});
}

void Node::run(const std::stop_token& stop) {
  std::optional<FencingLease::Acquired> acquired = lease_.acquire(stop);
  if (!acquired) {
    return;
  }
  {
    const auto interval = std::chrono::ceil<milliseconds>(lease_.term() / kRenewalsPerTerm);
    const Ticker renewals(interval, [this] { renew(); });
    const Ticker fence(kTick, [this] { fence_guest_if_needed(); });
    // A failure here ends the process, so that Nomad restarts it while the files still exist.
    if (has_files_of_holder(sandbox_.id(), acquired->before)) {
      recover_leftover(acquired->record);
    }
    try {
      start(acquired->record);
    } catch (const Error& error) {
      log(LogLevel::kError, "start_failed", error.what());
      is_leaving_ = true;
      lease_.update([&](Record& failed) {
        failed.failure = error;
        failed.job.clear();
      });
    }
    if (!is_leaving_) {
      serve(stop);
    }
  }
  remove_file(holder_file(sandbox_.id()));
  sandbox_.stop();
  lease_.release();
  home_->collect_garbage();
}

void Node::start(const Record& record) {
  Store& store = home_->impl().store();
  clear_leftovers();
  if (const std::optional<ObjectStore::Object> authority = bucket_.get(kAuthorityKey)) {
    const Path& file = home_->impl().hub().authority().file();
    make_private_directories(file.parent_path());
    replace_file(file, authority->contents, Durability::kCached);
  }

  const FileLock hold = store.hold();
  if (!record.manifest.has_catalog_image()) {
    use_own_image(record.manifest.shape);
  }
  Manifest manifest = record.has_layers() ? record.manifest : from_template(record.manifest);
  if (record.is_cold) {
    manifest.machine.reset();
    manifest.cpu_class.clear();
    ++manifest.generation;
  }
  log(LogLevel::kInfo, "pulled", std::to_string(layer_store_.pull(store, manifest)));
  sandbox_.start(manifest, nullptr, {});
  claim_files();

  const Manifest started = push_layers();
  lease_.update([&](Record& serving) {
    if (!serving.has_layers()) {
      serving.saved = std::chrono::system_clock::now();
    }
    serving.manifest = started;
    serving.is_cold = false;
    serving.node = options_.node_name;
    serving.address = options_.address;
  });
}

// Images are named by their contents, so one that this node has installed need not be pulled.
void Node::use_own_image(const Shape& shape) const {
  try {
    home_->impl().store().trust(home_->impl().templates().blank({.shape = shape}).image);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kImageNotFound) {
      throw;
    }
  }
}

Manifest Node::from_template(const Manifest& request) const {
  Templates& templates = home_->impl().templates();
  const RunFolder folder = templates.folder_for(request);
  const std::string key = folder.path().filename();
  // Exists once the store has had the template, and says when this node last noted a use there.
  const Path noted_file = folder.path() / "noted";
  const std::optional<std::string> noted = read_file_if_present(noted_file);
  const std::optional<Manifest> shared = layer_store_.find_template(key);
  if (noted && !shared) {
    // It has been evicted, and its layers may be deleted at any moment. A new one has new layers.
    templates.forget(request);
    remove_file(noted_file);
  }
  if (shared) {
    layer_store_.pull(home_->impl().store(), *shared);
    make_private_directories(folder.path());
    write_manifest(folder.manifest(), *shared, Durability::kCached);
  }
  if (request.has_catalog_image()) {
    layer_store_.pull(home_->impl().store(), request);
  }
  Manifest manifest = templates.get(request);
  if (!shared) {
    layer_store_.add_template(home_->impl().store(), key, read_manifest(folder.manifest()));
  }
  const int64_t date = std::chrono::system_clock::to_time_t(std::chrono::system_clock::now());
  const int64_t last_note = parse_integer<int64_t>(noted.value_or("")).value_or(0);
  if (!shared || last_note > date || last_note <= date - kSecondsBetweenUseNotes) {
    layer_store_.note_template_use(key, date);
    replace_file(noted_file, std::to_string(date), Durability::kCached);
  }
  manifest.environment = request.environment;
  manifest.user = request.user;
  manifest.scope = request.scope;
  manifest.runs_entrypoint = request.runs_entrypoint;
  manifest.network = request.network;
  return manifest;
}

void Node::serve(const std::stop_token& stop) {
  const NodeServer server(*this, std::move(options_.listener), options_.config.key_file);
  log(LogLevel::kInfo, "serving", options_.address);
  while (!is_leaving_ && !lease_.is_lost()) {
    try {
      if (must_resume_) {
        const std::lock_guard state_lock(state_change_);
        resume();
      } else if (stop.stop_requested()) {
        hand_over();
      } else if (sandbox_.status().needs_tending) {
        const auto state_lock = lock_for_request();
        sandbox_.tend({});
      }
      std::this_thread::sleep_for(kTick);
    } catch (const Error& error) {
      log(LogLevel::kError, "store_not_updated", error.what());
      std::this_thread::sleep_for(kRetryDelay);
    }
  }
  is_leaving_ = true;
  if (lease_.is_lost()) {
    // A fenced guest never answers its calls, and the server's shutdown would wait for them.
    sandbox_.signal_monitor(SIGKILL);
  }
}

// Saves the sandbox for the next node. If that fails, the guest stays paused until the next
// attempt, since this node takes no more requests.
void Node::hand_over() {
  const std::lock_guard state_lock(state_change_);
  if (is_leaving_) {
    return;
  }
  require_valid_lease();
  is_handing_over_ = true;
  sandbox_.salvage();
  sandbox_.pause(PauseMode::kSynced, {});
  const std::string loss = sandbox_.status().loss;
  publish(push_layers(), [&](Record& record) {
    clear_holder(record);
    record.loss = loss.empty() ? record.loss : loss;
  });
  is_leaving_ = true;
  log(LogLevel::kInfo, "handed_over", "");
}

void Node::renew() {
  try {
    lease_.renew();
  } catch (const Error& error) {
    if (!is_leaving_) {
      log(LogLevel::kWarning, "tenure_not_renewed", error.what());
    }
  }
}

// Keeps the monitor stopped while the lease is not valid. SIGSTOP needs neither `state_change_` nor
// the monitor's cooperation, and the guest loses nothing by it.
void Node::fence_guest_if_needed() {
  const bool must_fence = !lease_.is_valid();
  if (std::exchange(is_guest_fenced_, must_fence) || must_fence) {
    sandbox_.signal_monitor(must_fence ? SIGSTOP : SIGCONT);
  }
}

void Node::log(LogLevel level, std::string_view event, const std::string& detail) const {
  home_->options().log(level, event, {{"sandbox", sandbox_.id()}, {"detail", detail}});
}

}  // namespace hutch::cluster
