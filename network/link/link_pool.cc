#include "network/link/link_pool.h"

#include "base/fail.h"

namespace hutch::network {
namespace {

// A refill would compete for the CPU with the create that caused it, so it waits until no link has
// been taken for this long.
constexpr std::chrono::seconds kQuietTime(1);
// The wait after a failed refill. A take() that finds no spare link reports the cause.
constexpr std::chrono::seconds kRefillDelay(30);

}  // namespace

LinkPool::LinkPool(Path helper, size_t spare_count)
    : executable_(std::move(helper)), spare_count_(spare_count) {
  if (spare_count_ > 0) {
    refiller_ = std::jthread([this](const std::stop_token& stop) { refill(stop); });
  }
}

void LinkPool::expect_take() {
  const std::lock_guard lock(mutex_);
  if (spare_count_ == 0 && !expected_.valid()) {
    expected_ = std::async(std::launch::async, &LinkPool::make, this);
  }
}

Link LinkPool::take() {
  std::unique_lock lock(mutex_);
  const bool is_running_low = spares_.size() <= spare_count_ / 4;
  refill_at_ = is_running_low ? Clock::now() : Clock::now() + kQuietTime;
  taken_.notify_one();
  if (spares_.empty()) {
    std::future<Link> expected = std::move(expected_);
    lock.unlock();
    try {
      return expected.valid() ? expected.get() : make();
    } catch (const Error& error) {
      fail(ErrorCode::kUnsupported,
           "this host cannot give a sandbox a network: {}. A sandbox made with --unplugged needs "
           "none",
           error.what());
    }
  }
  Link link = std::move(spares_.front());
  spares_.pop_front();
  return link;
}

Link LinkPool::make() {
  const std::lock_guard lock(helper_mutex_);
  std::vector<Fd> fds;
  try {
    if (helper_) {
      fds = helper_->call({HelperCommand::kMakeLink});
    }
  } catch (const Error&) {
    // The helper may have been killed. A new one either works, or says what is wrong.
    helper_.reset();
  }
  if (!helper_) {
    helper_ = std::make_unique<Helper>(executable_);
    fds = helper_->call({HelperCommand::kMakeLink});
  }
  Link link;
  const std::vector<Fd*> places = link.descriptors();
  for (size_t index = 0; index < fds.size(); ++index) {
    *places.at(index) = std::move(fds[index]);
  }
  return link;
}

void LinkPool::refill(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const auto is_short = [this] { return spares_.size() < spare_count_; };
  while (taken_.wait(lock, stop, is_short) && !stop.stop_requested()) {
    if (const Deadline planned = refill_at_; planned > Clock::now()) {
      taken_.wait_until(lock, stop, planned, [&] { return refill_at_ != planned; });
      continue;
    }
    lock.unlock();
    try {
      Link link = make();
      lock.lock();
      spares_.push_back(std::move(link));
    } catch (const Error&) {
      lock.lock();
      refill_at_ = Clock::now() + kRefillDelay;
    }
  }
}

}  // namespace hutch::network
