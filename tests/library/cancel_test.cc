// Each long call is cancelled while it is under way, and leaves the sandbox as it was.

#include <algorithm>
#include <csignal>
#include <future>

#include "base/random.h"
#include "tests/library/helpers.h"

namespace hutch {
namespace {

// Cancels `call` as soon as `is_under_way`, and returns the code of its error.
ErrorCode cancel(const std::function<void(const std::stop_token&)>& call,
                 const auto& is_under_way) {
  std::stop_source source;
  std::future<void> done = std::async(std::launch::async, call, source.get_token());
  CHECK(eventually([&] {
    return is_under_way() || done.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  }));
  source.request_stop();
  return error_of([&] { done.get(); }).code();
}

bool is_saving() {
  return std::ranges::any_of(list_folder(default_home_path() / "layers"), [](const Path& file) {
    return file.extension() == ".draft" && allocated_size(file) > 0;
  });
}

TEST_CASE("cancelling a stream kills its process, and letting go of one does not") {
  const auto sandbox = Sandbox::create(open_home(), minimal());
  const GuestProcesses& processes = sandbox->processes();
  std::stop_source source;
  processes.stream({.shell = "sleep 1000", .id = "kept"}, source.get_token());
  ProcessOutput read = processes.stream({.shell = "sleep 1000", .id = "read"}, source.get_token());
  std::optional unread = processes.stream({.shell = "yes", .id = "unread"}, source.get_token());
  source.request_stop();
  CHECK(error_of([&] { read.next(); }).code() == ErrorCode::kCancelled);
  unread.reset();
  CHECK(processes.wait("read").exit.signal == SIGKILL);
  CHECK(processes.wait("unread").exit.signal == SIGKILL);
  CHECK_FALSE(processes.get("kept").exit);
  sandbox->stop();
}

TEST_CASE("a create is cancelled while it makes a template, and so is one that waits for it") {
  const auto home = open_home();
  SandboxOptions options = minimal();
  options.shape.memory = 257 * kMiB;
  options.labels = {{"test", random_id()}};
  const auto create = [&](const std::stop_token& stop) { Sandbox::create(home, options, stop); };
  const auto is_booting = [] {
    return std::ranges::any_of(
        list_folder(default_home_path() / "templates"),
        [](const Path& folder) { return std::filesystem::exists(folder / "vsock.sock"); });
  };
  const auto waiter_is_cancelled = [&] {
    const auto later = std::chrono::steady_clock::now() + std::chrono::milliseconds(200);
    return is_booting() && cancel(create, [&] {
                             return std::chrono::steady_clock::now() > later;
                           }) == ErrorCode::kCancelled;
  };
  CHECK(cancel(create, waiter_is_cancelled) == ErrorCode::kCancelled);
  CHECK_FALSE(is_booting());
  CHECK(home->sandboxes(options.labels).empty());
}

TEST_CASE("a pause, a fork and a snapshot are cancelled during the save, and the guest runs on") {
  const auto home = open_home();
  const auto sandbox = Sandbox::create(home, minimal());
  output_of(*sandbox,
            "dd if=/dev/urandom of=seed bs=1M count=1; for n in $(seq 60); do cat seed; done "
            ">/dev/shm/file");
  const auto counts = [&] {
    return std::pair(home->sandbox_ids().size(), home->snapshot_ids().size());
  };
  const auto before = counts();
  const std::function<void(const std::stop_token&)> saves[] = {
      [&](const std::stop_token& stop) { sandbox->pause(PauseMode::kSynced, stop); },
      [&](const std::stop_token& stop) { sandbox->fork(2, {}, stop); },
      [&](const std::stop_token& stop) { sandbox->snapshot(stop); }};
  for (const auto& save : saves) {
    CHECK(cancel(save, is_saving) == ErrorCode::kCancelled);
    CHECK(sandbox->status().state == SandboxState::kRunning);
    CHECK(counts() == before);
  }
  sandbox->pause();

  std::stop_source stopped;
  stopped.request_stop();
  const std::stop_token stop = stopped.get_token();
  CHECK(error_of([&] { sandbox->wake(WakeMode::kResume, stop); }).code() == ErrorCode::kCancelled);
  CHECK(error_of([&] { sandbox->verify(stop); }).code() == ErrorCode::kCancelled);
  const auto boot = [&](const std::stop_token& token) { sandbox->wake(WakeMode::kCold, token); };
  const Path socket = default_home_path() / "sandboxes" / sandbox->id() / "vsock.sock";
  CHECK(cancel(boot, [&] { return file_exists(socket); }) == ErrorCode::kCancelled);
  CHECK(sandbox->status().state == SandboxState::kPaused);
  CHECK(output_of(*sandbox, "tail -c 1048576 /dev/shm/file | cmp - seed && echo same") == "same\n");
  sandbox->stop();
}

}  // namespace
}  // namespace hutch
