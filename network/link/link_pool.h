#pragma once

#include <condition_variable>
#include <deque>
#include <future>
#include <memory>
#include <mutex>
#include <thread>

#include "base/file.h"
#include "base/io.h"
#include "network/link/helper.h"
#include "network/link/link.h"

namespace hutch::network {

// Keeps links ready, since making one takes about as long as restoring a sandbox. A link is never
// used twice. Safe from many threads.
class LinkPool {
 public:
  LinkPool(Path helper, size_t spare_count);

  // For a pool that keeps no spares: begins to make the link of a take() that will come soon.
  void expect_take();

  // Makes one if none is ready.
  Link take();

 private:
  Link make();
  void refill(const std::stop_token& stop);

  const Path executable_;
  const size_t spare_count_;

  // Guards `helper_`, and comes before the Helper's own lock. Never held together with `mutex_`.
  std::mutex helper_mutex_;
  std::unique_ptr<Helper> helper_;

  // Guards the members below.
  std::mutex mutex_;
  std::condition_variable_any taken_;
  std::deque<Link> spares_;
  Deadline refill_at_;
  std::future<Link> expected_;
  std::jthread refiller_;
};

}  // namespace hutch::network
