#include "service/cluster/node.h"

#include <csignal>
#include <thread>

#include "base/fail.h"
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

std::shared_ptr<Home> open_home(const NodeOptions& node) {
  HomeOptions options = node.home;
  options.assets.imported_images = imported_images_folder(options.path);
  // A home of its own, since clear_leftovers() deletes the sandboxes that no job will come back
  // for.
  options.path /= "node";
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
      lease_(records_, options_.sandbox_id, options_.job, options_.config.lease_duration),
      home_(open_home(options_)),
      sandbox_(home_, options_.sandbox_id) {}

void Node::run(const std::stop_token& stop) {
  std::optional<FencingLease::Taken> taken = lease_.take(stop);
  if (!taken) {
    return;
  }
  {
    const auto interval = std::chrono::ceil<milliseconds>(lease_.term() / kRenewalsPerTerm);
    const Ticker renewals(interval, [this] { renew(); });
    const Ticker guard(kTick, [this] { hold_guest_unless_sure(); });
    // A failure here ends the process, so that the scheduler tries again while the files are there.
    if (has_files_of_holder(sandbox_.id(), taken->before)) {
      take_up_leftover(taken->record);
    }
    try {
      start(taken->record);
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
  if (const std::optional<Bucket::Object> authority = bucket_.get(kAuthorityKey)) {
    const Path& file = home_->impl().hub().authority().file();
    make_private_directories(file.parent_path());
    replace_file(file, authority->contents, Durability::kCached);
  }

  const Fd hold = store.hold();
  use_own_image(record.manifest.shape);
  Manifest manifest = record.has_layers() ? record.manifest : from_template(record.manifest);
  if (record.is_cold) {
    manifest.machine.reset();
    manifest.cpu_class.clear();
    ++manifest.generation;
  }
  log(LogLevel::kInfo, "pulled", std::to_string(layer_store_.pull(store, manifest)));
  sandbox_.start(manifest, nullptr);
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
    home_->impl().store().trust(home_->impl().templates().blank(shape).image);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kImageNotFound) {
      throw;
    }
  }
}

Manifest Node::from_template(const Manifest& request) const {
  Templates& templates = home_->impl().templates();
  const RunFolder folder = templates.folder_for(request.shape);
  const std::string key = folder.path().filename();
  const std::optional<Manifest> shared = layer_store_.find_template(key);
  if (shared) {
    layer_store_.pull(home_->impl().store(), *shared);
    make_private_directories(folder.path());
    write_manifest(folder.manifest(), *shared, Durability::kCached);
  }
  Manifest manifest = templates.get(request.shape);
  if (!shared) {
    layer_store_.add_template(home_->impl().store(), key, read_manifest(folder.manifest()));
  }
  manifest.environment = request.environment;
  manifest.network = request.network;
  return manifest;
}

void Node::serve(const std::stop_token& stop) {
  const NodeServer server(*this, std::move(options_.listener), options_.config.key_file);
  log(LogLevel::kInfo, "serving", options_.address);
  while (!is_leaving_ && !lease_.is_lost()) {
    try {
      if (must_resume_) {
        const std::lock_guard turn(state_change_);
        resume();
      } else if (stop.stop_requested()) {
        hand_over();
      } else if (sandbox_.status().needs_tending) {
        const auto turn = take_turn();
        sandbox_.tend();
      }
      std::this_thread::sleep_for(kTick);
    } catch (const Error& error) {
      log(LogLevel::kError, "store_not_updated", error.what());
      std::this_thread::sleep_for(kRetryDelay);
    }
  }
  is_leaving_ = true;
  if (lease_.is_lost()) {
    // A guest that is held would keep its calls, and so the server, waiting.
    sandbox_.signal_monitor(SIGKILL);
  }
}

// It stays paused between attempts: nobody can reach it here any more.
void Node::hand_over() {
  const std::lock_guard turn(state_change_);
  if (is_leaving_) {
    return;
  }
  require_sure();
  is_handing_over_ = true;
  sandbox_.salvage();
  sandbox_.pause(PauseMode::kSynced);
  const std::string loss = sandbox_.status().loss;
  publish(push_layers(), [&](Record& record) {
    vacate(record);
    record.loss = loss.empty() ? record.loss : loss;
  });
  is_leaving_ = true;
  log(LogLevel::kInfo, "handed_over", "");
}

void Node::renew() {
  try {
    lease_.update([](Record&) {});
  } catch (const Error& error) {
    if (!is_leaving_) {
      log(LogLevel::kWarning, "tenure_not_renewed", error.what());
    }
  }
}

// A signal needs no turn and no word from the monitor, and loses nothing.
void Node::hold_guest_unless_sure() {
  const bool must_hold = !lease_.is_sure();
  if (std::exchange(is_holding_guest_, must_hold) || must_hold) {
    sandbox_.signal_monitor(must_hold ? SIGSTOP : SIGCONT);
  }
}

void Node::log(LogLevel level, std::string_view event, const std::string& detail) const {
  home_->options().log(level, event, {{"sandbox", sandbox_.id()}, {"detail", detail}});
}

}  // namespace hutch::cluster
