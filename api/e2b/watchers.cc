#include "api/e2b/watchers.h"

#include "base/fail.h"
#include "base/random.h"
#include "sandbox/labels.h"

namespace hutch::api::e2b {

std::string Watchers::add(std::shared_ptr<Watcher> watcher) {
  const std::scoped_lock lock(mutex_);
  return by_id_.emplace("w" + random_id(), std::move(watcher)).first->first;
}

std::shared_ptr<Watchers::Watcher> Watchers::find(const std::string& sandbox_id,
                                                  const std::string& id) const {
  const std::scoped_lock lock(mutex_);
  const auto found = by_id_.find(id);
  if (found == by_id_.end() || found->second->managed->id() != sandbox_id) {
    fail(ErrorCode::kNotFound, "watcher with id {} not found", quote_name(id));
  }
  return found->second;
}

void Watchers::remove(const std::string& sandbox_id, const std::string& id) {
  const std::shared_ptr<Watcher> last = find(sandbox_id, id);
  const std::scoped_lock lock(mutex_);
  by_id_.erase(id);
}

void Watchers::remove_those_of_stopped_sandboxes() {
  std::unique_lock lock(mutex_);
  const auto all = by_id_;
  lock.unlock();
  for (const auto& [id, watcher] : all) {
    if (watcher->managed->sandbox().status().state == SandboxState::kStopped) {
      const std::scoped_lock erasing(mutex_);
      by_id_.erase(id);
    }
  }
}

}  // namespace hutch::api::e2b
