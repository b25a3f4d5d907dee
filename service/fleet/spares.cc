#include "service/fleet/spares.h"

#include <algorithm>

#include "base/fail.h"
#include "sandbox/lifecycle/network.h"

namespace hutch {
namespace {

// A refill would compete for the CPU with the first command of the sandbox that was just taken.
constexpr auto kLull = std::chrono::seconds(1);
constexpr auto kKeptUnasked = std::chrono::minutes(10);

// A marker holds this. Taking a spare does not wait for the disk, so after a power cut its marker
// may be back, and one from another boot proves nothing.
std::string boot_id() {
  return read_file("/proc/sys/kernel/random/boot_id");
}

}  // namespace

Spares::Spares(std::shared_ptr<Home> home, Admission& admission, uint32_t limit, Path markers)
    : home_(std::move(home)),
      admission_(admission),
      limit_(markers.empty() ? 0 : limit),
      markers_(std::move(markers)) {}

std::shared_ptr<Sandbox> Spares::take(const SandboxOptions& options, uint32_t count) {
  if (!options.volumes.empty() || options.cold_boot) {
    fail(ErrorCode::kInvalidArgument, "a sandbox with volumes or a cold boot cannot have spares");
  }
  if (options.network) {
    // A secret that a spare was given may have been deleted since.
    check_network(*home_, *options.network);
  }
  while (std::shared_ptr<Sandbox> spare = take_any(options, count)) {
    if (spare->status().state == SandboxState::kRunning &&
        ::unlink((markers_ / spare->id()).c_str()) == 0) {
      spare->begin_use();
      return spare;
    }
    stop(*spare);
  }
  return nullptr;
}

std::shared_ptr<Sandbox> Spares::take_any(const SandboxOptions& options, uint32_t count) {
  const std::scoped_lock lock(mutex_);
  auto shelf = std::ranges::find(shelves_, options, &Shelf::options);
  if (shelf == shelves_.end()) {
    if (shelves_.size() >= limit_) {
      return nullptr;
    }
    shelf = shelves_.insert(shelves_.end(), {.options = options});
  }
  const Deadline now = Clock::now();
  shelf->wanted = count;
  shelf->expires_at = now + kKeptUnasked;
  if (shelf->ready.empty()) {
    return nullptr;
  }
  shelf->refill_at = now + kLull;
  std::shared_ptr<Sandbox> spare = std::move(shelf->ready.front());
  shelf->ready.pop_front();
  --size_;
  return spare;
}

void Spares::tend() {
  stop_expired(Clock::now());
  while (Shelf* const shelf = find_short_shelf()) {
    try {
      const Admission::Ticket ticket(admission_, 1);
      std::shared_ptr<Sandbox> spare = start(shelf->options);
      const std::scoped_lock lock(mutex_);
      shelf->ready.push_back(std::move(spare));
      ++size_;
    } catch (const Error&) {
      // The next create of this kind meets the same failure and reports it, or else asks again.
      const std::scoped_lock lock(mutex_);
      shelf->expires_at = {};
      return;
    }
  }
}

std::shared_ptr<Sandbox> Spares::start(const SandboxOptions& options) const {
  make_private_directories(markers_);
  std::shared_ptr<Sandbox> spare = Sandbox::create(home_, options);
  try {
    replace_file(markers_ / spare->id(), boot_id(), Durability::kCached);
  } catch (const Error&) {
    spare->stop();
    throw;
  }
  return spare;
}

void Spares::stop(Sandbox& spare) const {
  spare.stop();
  ::unlink((markers_ / spare.id()).c_str());
}

bool Spares::was_never_taken(const std::string& id) const {
  return std::filesystem::exists(markers_ / id) && read_file(markers_ / id) == boot_id();
}

void Spares::forget_those_gone() const {
  const std::vector<std::string> ids = home_->sandbox_ids();
  std::error_code ignored;
  for (const Path& marker : std::filesystem::directory_iterator(markers_, ignored)) {
    if (std::ranges::count(ids, marker.filename().native()) == 0) {
      std::filesystem::remove(marker, ignored);
    }
  }
}

Spares::Shelf* Spares::find_short_shelf() {
  const std::scoped_lock lock(mutex_);
  const auto shelf = std::ranges::find_if(shelves_, [now = Clock::now()](const Shelf& each) {
    return each.ready.size() < each.wanted && each.refill_at <= now;
  });
  return shelf == shelves_.end() || size_ >= limit_ ? nullptr : &*shelf;
}

void Spares::stop_expired(Deadline now) {
  std::vector<std::shared_ptr<Sandbox>> unwanted;
  {
    const std::scoped_lock lock(mutex_);
    shelves_.remove_if([&](const Shelf& shelf) {
      if (shelf.expires_at > now) {
        return false;
      }
      unwanted.insert(unwanted.end(), shelf.ready.begin(), shelf.ready.end());
      return true;
    });
    size_ -= unwanted.size();
  }
  for (const std::shared_ptr<Sandbox>& spare : unwanted) {
    stop(*spare);
  }
}

void Spares::clear() {
  stop_expired(kNoDeadline);
}

size_t Spares::size() const {
  const std::scoped_lock lock(mutex_);
  return size_;
}

}  // namespace hutch
