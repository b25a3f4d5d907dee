#pragma once

#include <algorithm>
#include <atomic>
#include <future>
#include <latch>

#include "base/fail.h"
#include "tests/unit/service/fleet/fake_launcher.h"
#include "tests/unit/service/fleet/service.h"

namespace hutch {

// Holds the thread that calls block() until the test calls release().
class Gate {
 public:
  void block() {
    arrived_.count_down();
    released_.wait();
  }
  void wait_for_arrival() const { arrived_.wait(); }
  void release() { released_.count_down(); }

 private:
  std::latch arrived_{1};
  std::latch released_{1};
};

template <typename Action>
auto in_thread(Action action) {
  return std::async(std::launch::async, std::move(action));
}

// A real Fleet whose sandboxes, clock and host's headroom are fakes.
struct FakeFleet : Service {
  using Managed = std::shared_ptr<ManagedSandbox>;
  using Step = FakeLauncher::Step;
  using enum SandboxState;

  FakeFleet() : Service(NotStarted()) {
    options.backends.remote = launcher;
    options.admission = {.min_free_memory = kGiB, .min_free_disk = kGiB};
    options.measure_headroom = [this] { return Headroom{free_memory, free_disk, 64 * kGiB}; };
    options.home.log = Log([this](std::string_view line) {
      const std::scoped_lock lock(log_mutex);
      log_lines.emplace_back(line);
    });
    restart();
  }
  // The fleet uses the members below.
  ~FakeFleet() { fleet.reset(); }

  // The sandbox is unplugged, and has no idle pause unless the request changes the default.
  static CreateRequest plain(CreateRequest request = {}) {
    request.network.reset();
    if (request.policy.idle_pause == Policy().idle_pause) {
      request.policy.idle_pause = {};
    }
    return request;
  }
  Managed create(const CreateRequest& request = {}) { return fleet->create(ann, plain(request)); }

  SandboxState state(const Managed& managed) const { return launcher->state(managed->id()); }
  size_t listed() const { return fleet->list(admin, {}).sandboxes.size(); }

  void fail_next(Step step, int skipped = 0) const {
    launcher->at_next(step, [] { fail(ErrorCode::kNoSpace, "the disk is full"); }, skipped);
  }

  // How often the event was logged.
  std::ptrdiff_t logged(const std::string& event) {
    const std::scoped_lock lock(log_mutex);
    return std::ranges::count_if(log_lines, [&](const std::string& line) {
      return line.find(" event=" + event + " ") != std::string::npos;
    });
  }

  std::shared_ptr<FakeLauncher> launcher = std::make_shared<FakeLauncher>(clock);
  std::atomic<uint64_t> free_memory = 32 * kGiB;
  std::atomic<uint64_t> free_disk = 32 * kGiB;
  std::mutex log_mutex;
  std::vector<std::string> log_lines;
};

}  // namespace hutch
