// Sandbox::status() and footprint(), on a sandbox whose monitor is a shell.

#include <sys/wait.h>

#include <csignal>
#include <future>
#include <latch>

#include "base/codec.h"
#include "base/fail.h"
#include "base/temporary_folder.h"
#include "base/unix_socket.h"
#include "hutch/sandbox.h"
#include "sandbox/store/run_folder.h"
#include "tests/unit/catch.h"
#include "tests/unit/eventually.h"
#include "vmm/process/protocol.h"

namespace hutch {
namespace {

// A running sandbox, as an earlier supervisor would have left it.
class AdoptedSandbox {
 public:
  AdoptedSandbox() {
    make_private_directories(folder.path());
    write_manifest(folder.manifest(), {.disk = {{.name = "layer"}}}, Durability::kCached);
    write_file(folder.scratch(0), "");
    const Fd listener = listen_unix(folder.control_socket(), SOCK_SEQPACKET);
    start_shell(listener.get());

    auto answer = std::async(std::launch::async, [&] {
      Fd control(check(::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC), "accept"));
      receive_packet(control.get());
      send_packet(control.get(), to_bytes(encode(vmm::Reply{.body = encode(vmm::Status{})})));
      return control;
    });
    const HomeOptions options{.path = temporary_.path(), .assets = {.monitor = "hutch-vmm"}};
    sandbox = Sandbox::open(std::make_shared<Home>(options), "a");
    control_ = answer.get();
  }

  void end_monitor(std::string_view log) const {
    write_file(folder.monitor_log(), log);
    ::kill(pid, SIGKILL);
    siginfo_t ended{};
    check(::waitid(P_PID, pid, &ended, WEXITED | WNOWAIT), "wait for the shell");
  }

 private:
  // Launcher::adopt() knows a monitor by its call of listen(), and by its command line. The shell
  // ends when `shell_` is closed.
  void start_shell(int listener) {
    Fd far;
    std::tie(shell_, far) = make_socket_pair();
    pid = check(::fork(), "fork");
    if (pid == 0) {
      ::listen(listener, 1);
      ::dup2(far.get(), STDIN_FILENO);
      ::dup2(far.get(), STDOUT_FILENO);
      ::execl("/bin/sh", "hutch-vmm", "-c", "echo; read line", "a", nullptr);
      ::_exit(127);
    }
    far.reset();
    char ready = 0;
    REQUIRE(::read(shell_.get(), &ready, 1) == 1);
  }

  TemporaryFolder temporary_;
  Fd shell_;
  Fd control_;

 public:
  const RunFolder folder{temporary_.path() / "sandboxes/a"};
  pid_t pid = 0;
  std::shared_ptr<Sandbox> sandbox;
};

TEST_CASE_METHOD(AdoptedSandbox, "status() reports a crash, and leaves ending the run to tend()") {
  const auto runs = std::make_shared<int>(0);
  sandbox->set_hooks({.after_run = [runs](const RunUsage&) { ++*runs; }});
  CHECK(sandbox->status().state == SandboxState::kRunning);
  CHECK(sandbox->footprint().monitor_pid == pid);

  end_monitor("the guest's kernel panicked\n");
  const SandboxStatus seen = sandbox->status();
  CHECK(seen.state == SandboxState::kCrashed);
  CHECK(seen.reason == "the guest's kernel panicked");
  CHECK(seen.needs_tending);
  CHECK(sandbox->footprint().monitor_pid == 0);
  CHECK(*runs == 0);

  sandbox->tend();
  const SandboxStatus tended = sandbox->status();
  CHECK(tended.state == SandboxState::kCrashed);
  CHECK(tended.reason == seen.reason);
  CHECK_FALSE(tended.needs_tending);
  CHECK(*runs == 1);
}

TEST_CASE_METHOD(AdoptedSandbox, "status() shows a guest that has rebooted as running") {
  end_monitor("the guest rebooted\n");
  const SandboxStatus status = sandbox->status();
  CHECK(status.state == SandboxState::kRunning);
  CHECK(status.reason == "it is rebooting");
  CHECK(status.needs_tending);
}

TEST_CASE_METHOD(AdoptedSandbox, "status() and footprint() answer during a change of state") {
  std::latch has_begun(1);
  std::latch may_end(1);
  sandbox->set_hooks({.before_wake = [&](const std::stop_token&) -> std::shared_ptr<void> {
    has_begun.count_down();
    may_end.wait();
    fail(ErrorCode::kHostFull, "refused");
  }});
  end_monitor("");
  auto wake = std::async(std::launch::async, [&] { sandbox->wake(); });

  has_begun.wait();
  CHECK(sandbox->status().state == SandboxState::kCrashed);
  CHECK(sandbox->footprint().monitor_pid == 0);
  may_end.count_down();
  CHECK(error_of([&] { wake.get(); }).code() == ErrorCode::kHostFull);
}

// Returns once the thread waits for a lock.
void wait_until_blocked(const std::atomic<pid_t>& thread) {
  CHECK(eventually([&] {
    return thread != 0 &&
           read_file(fmt::format("/proc/self/task/{}/stat", thread.load())).find(") S") !=
               std::string::npos;
  }));
}

TEST_CASE_METHOD(AdoptedSandbox,
                 "wakes that queue share one failure, and a stop goes before them") {
  std::latch has_begun(1);
  std::latch may_end(1);
  std::atomic<int> attempts = 0;
  sandbox->set_hooks({.before_wake = [&](const std::stop_token&) -> std::shared_ptr<void> {
    if (++attempts == 1) {
      has_begun.count_down();
      may_end.wait();
    }
    fail(ErrorCode::kHostFull, "refused");
  }});
  end_monitor("");
  std::vector<std::future<void>> calls;
  calls.push_back(std::async(std::launch::async, [&] { sandbox->wake(); }));
  has_begun.wait();
  const auto enqueue = [&](const std::function<void()>& call) {
    std::atomic<pid_t> thread = 0;
    auto ended = std::async(std::launch::async, [&thread, call] {
      thread = ::gettid();
      call();
    });
    wait_until_blocked(thread);
    return ended;
  };
  while (calls.size() < 4) {
    calls.push_back(enqueue([&] { sandbox->wake(); }));
  }
  const std::stop_source leave;
  auto leaver = enqueue([&] { sandbox->wake(WakeMode::kResume, leave.get_token()); });
  leave.request_stop();
  CHECK(error_of([&] { leaver.get(); }).code() == ErrorCode::kCancelled);

  const bool stops = GENERATE(false, true);
  const std::future<void> stop = stops ? enqueue([&] { sandbox->stop(); }) : std::future<void>();
  may_end.count_down();
  for (std::future<void>& call : calls) {
    CHECK(error_of([&] { call.get(); }).code() ==
          (stops ? ErrorCode::kSandboxStopped : ErrorCode::kHostFull));
  }
  CHECK(attempts == 1);
}

}  // namespace
}  // namespace hutch
