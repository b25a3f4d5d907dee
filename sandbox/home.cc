#include "hutch/home.h"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/fail.h"
#include "base/random.h"
#include "base/text.h"
#include "layers/layer_stack.h"
#include "network/hub.h"
#include "sandbox/collector.h"
#include "sandbox/home_impl.h"
#include "sandbox/images.h"
#include "sandbox/lifecycle/template_eviction.h"
#include "sandbox/lifecycle/templates.h"
#include "sandbox/lifecycle/volumes.h"
#include "sandbox/monitor/launcher.h"
#include "sandbox/prerequisites.h"
#include "sandbox/runner.h"
#include "sandbox/shape.h"
#include "sandbox/store/scrub.h"
#include "sandbox/store/store.h"
#include "sandbox/unopened.h"

namespace hutch {
namespace {

using Kind = Store::Kind;

// For the garbage that nobody notes: that of a killed program, and templates that fall out of use.
constexpr auto kLongestUncollected = std::chrono::hours(1);
constexpr auto kCollectionTimeout = std::chrono::seconds(1);

std::string environment_variable(const char* name) {
  const char* const value = std::getenv(name);
  return value == nullptr ? "" : value;
}

Path absolute_home(const Path& home) {
  std::error_code failure;
  Path absolute = std::filesystem::absolute(home, failure);
  if (failure) {
    fail(ErrorCode::kInvalidArgument, "cannot use {} as the path of a home: {}",
         quote(home.native()), failure.message());
  }
  return absolute;
}

std::unique_ptr<Store> open_store(const Path& home) {
  make_home_folder(home);
  return std::make_unique<Store>(home);
}

void write_out(Fd layer, int target) {
  std::vector<Fd> layers;
  layers.push_back(std::move(layer));
  const LayerStack stack(std::move(layers));
  for (const LayerStack::Run& run : stack.runs()) {
    std::vector<std::byte> blocks(run.count * kBlockSize);
    stack.read(run.first, blocks);
    write_at(target, run.first * kBlockSize, blocks);
  }
}

}  // namespace

Path default_home_path() {
  if (const std::string home = environment_variable("HUTCH_HOME"); !home.empty()) {
    return absolute_home(home);
  }
  if (const Path state = environment_variable("XDG_STATE_HOME"); !state.empty()) {
    return state / "hutch";
  }
  if (const Path user = environment_variable("HOME"); !user.empty()) {
    return user / ".local/state/hutch";
  }
  fail(ErrorCode::kInvalidArgument, "set HUTCH_HOME to the folder for Hutch's state");
}

Home::Impl::Impl(Home& home, Backends backends)
    : home_(home),
      options_(home.options()),
      backends_(std::move(backends)),
      store_(open_store(absolute_home(options_.path))),
      launcher_(std::make_unique<Launcher>(options_)),
      templates_(std::make_unique<Templates>(home, *store_)),
      hub_(std::make_unique<network::Hub>(network::HubOptions{
          .helper = options_.assets.network_helper,
          .folder = store_->root() / "network",
          .site = options_.network,
          .log = options_.log,
          .descriptors = backends_.descriptors,
      })) {
  if (options_.collects_garbage) {
    collector_ = std::make_unique<Collector>(std::bind_front(&Impl::collect_in_background, this),
                                             options_.log);
  }
}

Home::Impl::~Impl() = default;

std::string Home::Impl::new_id() const {
  return options_.id_prefix + random_id();
}

void Home::Impl::note_garbage() const {
  if (collector_) {
    collector_->note_garbage();
  }
}

bool Home::Impl::remove_abandoned_ephemerals() {
  const Path list = store_->ephemeral_list();
  bool has_removed = false;
  for (const Path& entry : file_exists(list) ? list_folder(list) : std::vector<Path>()) {
    if (store_->has(Kind::kSandbox, entry.filename())) {
      has_removed |= remove_if_abandoned(*this, entry.filename());
    } else {
      remove_file(entry);
    }
  }
  return has_removed;
}

std::optional<uint64_t> Home::Impl::collect_garbage(Deadline deadline,
                                                    const std::stop_token& stop) {
  if (remote()) {
    remote()->collect_garbage(home_, stop);
  }
  for (const std::string& id : store_->ids(Kind::kSandbox)) {
    throw_if_cancelled(stop);
    remove_if_abandoned(*this, id);
  }
  evict_templates(*store_, options_.template_budget);
  return store_->collect_garbage(deadline, stop);
}

// A program that runs one short job must not read every manifest of a shared home. So the stamp
// says when the last collection ended, and is deleted when the next becomes due.
bool Home::Impl::collect_in_background(bool is_noted, Deadline deadline,
                                       const std::stop_token& stop) {
  const Path stamp = store_->root() / "collected";
  std::error_code missing;
  const auto collected = std::filesystem::last_write_time(stamp, missing);
  if (remove_abandoned_ephemerals() || is_noted) {
    remove_file(stamp);
  } else if (!missing &&
             std::chrono::abs(std::chrono::file_clock::now() - collected) < kLongestUncollected) {
    return true;
  }
  const bool is_done = collect_garbage(deadline, stop).has_value();
  if (is_done) {
    write_file(stamp, "");
  }
  return is_done;
}

Home::Home(HomeOptions options) : Home(std::move(options), {}) {}

Home::Home(HomeOptions options, Backends backends)
    : options_(std::move(options)), impl_(std::make_unique<Impl>(*this, std::move(backends))) {
  if (options_.assets.imported_images.empty()) {
    options_.assets.imported_images = imported_images_folder(impl_->store().root());
  }
}

Home::~Home() {
  if (impl_->is_inherited()) {
    std::ignore = impl_.release();
  }
}

std::vector<SandboxSummary> Home::sandboxes(const Labels& labels) const {
  std::vector<SandboxSummary> summaries;
  for (const std::string& id : sandbox_ids()) {
    std::optional<SandboxSummary> summary = summarize_sandbox(*impl_, id);
    if (summary && std::ranges::includes(summary->labels, labels)) {
      summaries.push_back(std::move(*summary));
    }
  }
  std::ranges::sort(summaries, {}, &SandboxSummary::id);
  return summaries;
}

std::vector<std::string> Home::sandbox_ids() const {
  return impl_->store().ids(Kind::kSandbox);
}

std::vector<std::string> Home::snapshot_ids() const {
  return impl_->store().ids(Kind::kSnapshot);
}

void Home::remove_snapshot(const std::string& id) {
  impl_->store().remove(Kind::kSnapshot, id);
  impl_->note_garbage();
}

uint64_t Home::snapshot_bytes(const std::string& id) const {
  return impl_->store().read_snapshot(id).own_bytes();
}

void Home::verify_snapshot(const std::string& id, const std::stop_token& stop) const {
  const FileLock hold = impl_->store().hold();
  if (impl_->remote()) {
    impl_->remote()->verify(impl_->store().read_snapshot(id));
  } else {
    impl_->store().verify_all(impl_->store().read_snapshot(id), stop);
  }
}

std::string Home::create_volume(uint64_t size) {
  if (impl_->remote()) {
    fail(ErrorCode::kUnsupported,
         "a volume is a file on one host, and these sandboxes move between nodes; keep the files "
         "in a named sandbox or a snapshot instead");
  }
  size = checked_disk_size(size);
  const FileLock hold = impl_->store().hold();
  Fd blank = impl_->store().open(impl_->templates().blank_disk());

  std::string id = impl_->new_id();
  const Path path = impl_->store().path_of(Kind::kVolume, id);
  const Path draft = Store::draft_of(path);
  const Fd volume = open_file(draft, O_WRONLY | O_CREAT | O_EXCL);
  try {
    // The first guest to mount it grows the file system to this size.
    resize_file(volume.get(), size);
    write_out(std::move(blank), volume.get());
    sync_file(volume.get());
    rename_file(draft, path);
    sync_directory(path.parent_path());
  } catch (const Error& error) {
    ::unlink(draft.c_str());
    ::unlink(path.c_str());
    fail(error.code(), "cannot make a volume in {}: {}", path.parent_path().native(), error.what());
  }
  return id;
}

std::vector<std::string> Home::volume_ids() const {
  return impl_->store().ids(Kind::kVolume);
}

void Home::remove_volume(const std::string& id) {
  const FileLock unused = lock_volume(impl_->store(), {.volume_id = id});
  impl_->store().remove(Kind::kVolume, id);
}

void Home::grow_volume(const std::string& id, uint64_t size) {
  size = checked_disk_size(size);
  const FileLock unused = lock_volume(impl_->store(), {.volume_id = id});
  const Fd volume = open_file(impl_->store().path_of(Kind::kVolume, id), O_WRONLY);
  const uint64_t present = file_size(volume.get());
  if (size < present) {
    fail(ErrorCode::kInvalidArgument, "a volume cannot shrink, from {} to {}", format_size(present),
         format_size(size));
  }
  if (size > present) {
    // With the modification time as it was, a guest that was saved with the volume keeps its mount,
    // and so all that it has yet to write there.
    struct stat before{};
    check(::fstat(volume.get(), &before), "look at volume {}", id);
    resize_file(volume.get(), size);
    const std::array times{before.st_atim, before.st_mtim};
    check(::futimens(volume.get(), times.data()), "set the time of volume {}", id);
    sync_file(volume.get());
  }
}

uint64_t Home::volume_bytes(const std::string& id) const {
  return allocated_size(impl_->store().existing_path_of(Kind::kVolume, id));
}

network::Secrets& Home::secrets() const {
  return impl_->hub().secrets();
}

uint64_t Home::collect_garbage(const std::stop_token& stop) {
  return impl_->collect_garbage(Clock::now() + kCollectionTimeout, stop).value_or(0);
}

size_t Home::scrub(uint64_t bytes_per_second, const std::stop_token& stop) {
  if (bytes_per_second == 0) {
    fail(ErrorCode::kInvalidArgument, "a scrub needs a speed of more than 0");
  }
  size_t damaged = 0;
  // A cluster's layers are in its store, and are hashed whenever a node fetches them.
  if (!impl_->remote()) {
    hutch::scrub(impl_->store(), bytes_per_second, stop, [&](const Error& damage) {
      ++damaged;
      options_.log(LogLevel::kError, "file_damaged", {{"reason", damage.what()}});
    });
  }
  return damaged;
}

}  // namespace hutch
