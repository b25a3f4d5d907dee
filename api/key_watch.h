#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <string>

#include "base/ticker.h"
#include "http/exchange.h"

namespace hutch {
class Keys;
}  // namespace hutch

namespace hutch::api {

// Cuts off the calls under way, such as a shell or a tunnel, whose key has expired or been revoked.
// Safe from many threads.
class KeyWatch {
 public:
  explicit KeyWatch(const Keys& keys);

  // Watches the call for as long as the result lives.
  [[nodiscard]] std::shared_ptr<void> watch(const std::string& key_id, http::Exchange& exchange);

 private:
  struct Watched {
    std::string key_id;
    http::Exchange* exchange;
    // A call has one more round in which to answer, since it may have revoked its own key.
    bool has_lost_key = false;
  };

  void make_round();

  const Keys& keys_;
  std::mutex mutex_;
  std::list<Watched> calls_;
  Ticker ticker_;
};

}  // namespace hutch::api
