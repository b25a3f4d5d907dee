#include "network/replies/pending_replies.h"

#include <algorithm>

namespace hutch::network {

std::shared_ptr<PendingReply> PendingReplies::add(Deadline until) {
  const auto remove = [self = shared_from_this()](const PendingReply* reply) {
    const std::lock_guard lock(self->mutex_);
    self->replies_.erase(reply);
    delete reply;
  };
  std::shared_ptr<PendingReply> reply(new PendingReply{.until = until}, remove);
  const std::lock_guard lock(mutex_);
  replies_.insert(reply.get());
  return reply;
}

bool PendingReplies::any() const {
  const Deadline now = Clock::now();
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(replies_, [&](const PendingReply* reply) {
    return reply->until.load() > now && reply->proxy != ProxyState::kBetweenRequests;
  });
}

}  // namespace hutch::network
