#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <set>

#include "base/io.h"

namespace hutch::network {

// What an HttpRelay is doing on a connection. It reads the HTTP, even inside TLS, so its state
// overrides what the reply tracker infers.
enum class ProxyState : uint8_t { kAbsent, kBusy, kBetweenRequests };

// What one connection or lookup of the guest's is waiting for.
struct PendingReply {
  // The reply counts as awaited until this time.
  std::atomic<Deadline> until;
  std::atomic<ProxyState> proxy = ProxyState::kAbsent;
};

// Tells whether a sandbox awaits an answer from the network, which keeps it from an idle pause.
// Safe from many threads.
class PendingReplies : public std::enable_shared_from_this<PendingReplies> {
 public:
  // The entry is listed for as long as a copy of the returned pointer lives.
  std::shared_ptr<PendingReply> add(Deadline until);

  bool any() const;

 private:
  mutable std::mutex mutex_;
  std::set<const PendingReply*> replies_;
};

}  // namespace hutch::network
