#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <set>

#include "base/io.h"

namespace hutch::network {

// The secret proxy reads a connection's HTTP, and so knows what the gateway could only infer.
enum class ProxyState : uint8_t { kAbsent, kBusy, kBetweenRequests };

// What one connection or lookup of the guest's is waiting for.
struct PendingReply {
  // It is awaited until then.
  std::atomic<Deadline> until;
  std::atomic<ProxyState> proxy = ProxyState::kAbsent;
};

// Tells whether a sandbox awaits an answer from the network. Safe from many threads.
class PendingReplies : public std::enable_shared_from_this<PendingReplies> {
 public:
  // It counts for as long as a copy of the result lives.
  std::shared_ptr<PendingReply> add(Deadline until);

  bool any() const;

 private:
  mutable std::mutex mutex_;
  std::set<const PendingReply*> replies_;
};

}  // namespace hutch::network
