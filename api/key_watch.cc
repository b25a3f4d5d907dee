#include "api/key_watch.h"

#include <utility>

#include "service/fleet/keys.h"

namespace hutch::api {

KeyWatch::KeyWatch(const Keys& keys)
    : keys_(keys), ticker_(std::chrono::seconds(1), [this] { make_round(); }) {}

std::shared_ptr<void> KeyWatch::watch(const std::string& key_id, http::Exchange& exchange) {
  if (key_id.empty()) {
    return nullptr;
  }
  const std::scoped_lock lock(mutex_);
  const auto entry = calls_.insert(calls_.end(), {key_id, &exchange});
  return {nullptr, [this, entry](void*) {
            const std::scoped_lock ending(mutex_);
            calls_.erase(entry);
          }};
}

void KeyWatch::make_round() {
  const std::scoped_lock lock(mutex_);
  for (Watched& call : calls_) {
    try {
      keys_.require_valid(call.key_id);
    } catch (const Error&) {
      if (std::exchange(call.has_lost_key, true)) {
        call.exchange->cut_off();
      }
    }
  }
}

}  // namespace hutch::api
