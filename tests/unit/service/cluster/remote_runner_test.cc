#include "service/cluster/remote_runner.h"

#include <future>
#include <thread>

#include "tests/unit/eventually.h"
#include "tests/unit/service/cluster/fake_cluster.h"

namespace hutch::cluster {
namespace {

using namespace std::chrono_literals;

// A call on a thread of its own.
class Caller {
 public:
  // Returns once the call has ended, or its thread stays asleep, as it does in a queue.
  explicit Caller(const std::function<void(const std::stop_token&)>& call) {
    result_ = std::async(std::launch::async, [this, call]() -> std::optional<ErrorCode> {
      thread_ = ::gettid();
      try {
        call(stop_.get_token());
        return std::nullopt;
      } catch (const Error& error) {
        return error.code();
      }
    });
    for (int naps = 0; naps < 5 && !has_ended(); naps = is_asleep() ? naps + 1 : 0) {
      std::this_thread::sleep_for(2ms);
    }
  }
  Caller(const Caller&) = delete;
  Caller& operator=(const Caller&) = delete;
  ~Caller() { leave(); }

  void leave() { stop_.request_stop(); }
  bool has_ended() const { return result_.wait_for(0s) == std::future_status::ready; }
  std::optional<ErrorCode> error() const {
    REQUIRE(eventually([&] { return has_ended(); }));
    return result_.get();
  }

 private:
  bool is_asleep() const try {
    return read_file(fmt::format("/proc/self/task/{}/stat", thread_.load())).find(") S ") !=
           std::string::npos;
  } catch (const Error&) {
    return false;
  }

  std::stop_source stop_;
  std::atomic<pid_t> thread_ = 0;
  std::shared_future<std::optional<ErrorCode>> result_;
};

// Holds up the request that passes it, until it is opened or destroyed.
class Gate {
 public:
  std::function<void()> hook() {
    return [reached = reached_, opened = opener_->get_future().share()] {
      *reached = true;
      opened.wait();
    };
  }
  void wait_until_reached() const {
    REQUIRE(eventually([&] { return reached_->load(); }));
  }
  void open() { opener_.reset(); }

 private:
  std::shared_ptr<std::atomic<bool>> reached_ = std::make_shared<std::atomic<bool>>();
  std::optional<std::promise<void>> opener_{std::in_place};
};

struct OneRunner : FakeCluster {
  OneRunner() { runner->start({.network = network::Settings()}, nullptr, {}); }

  std::string job() const { return records.read(id).job; }
  void pause() const { runner->pause(PauseMode::kSynced, {}); }
  // Returns once the wake has a job, which no node takes.
  std::unique_ptr<Caller> begin_slow_wake() {
    pause();
    places_jobs = false;
    auto caller = std::make_unique<Caller>(wake);
    REQUIRE(eventually([&] { return !nomad.jobs().empty(); }));
    return caller;
  }

  const std::string id = home->impl().new_id();
  const std::shared_ptr<Runner> runner = launcher->make_runner(home, id);
  const std::function<void(const std::stop_token&)> wake = [this](const std::stop_token& stop) {
    runner->wake(WakeMode::kResume, stop);
  };
  const std::function<void(const std::stop_token&)> connect = [this](const std::stop_token& stop) {
    runner->connect(GuestLink::IfPaused::kWake, stop);
  };
};

TEST_CASE_METHOD(OneRunner, "a stop goes ahead of a wake and of the calls behind it") {
  const auto waker = begin_slow_wake();
  const size_t registrations = nomad.server.count("POST /v1/jobs/parse");
  const Caller second(wake);
  const Caller third(connect);
  const Caller stopper([&](const std::stop_token&) { runner->stop(); });
  CHECK_FALSE(stopper.error());
  CHECK(waker->error() == ErrorCode::kSandboxStopped);
  CHECK(second.error() == ErrorCode::kSandboxStopped);
  CHECK(third.error() == ErrorCode::kSandboxStopped);
  CHECK(nomad.server.count("POST /v1/jobs/parse") == registrations);
  CHECK(nomad.jobs().empty());
  CHECK(records.ids().empty());
}

TEST_CASE_METHOD(OneRunner, "a stop does not wait for a node that is stuck in a pause") {
  Gate gate;
  node.before(fmt::format("POST /v1/{}/pause", job()), gate.hook());
  const Caller pauser([&](const std::stop_token&) { pause(); });
  gate.wait_until_reached();
  runner->stop();
  CHECK(pauser.error() == ErrorCode::kSandboxStopped);
}

// Otherwise a call that was under way would take the new guest for its own, and start again there.
TEST_CASE_METHOD(OneRunner, "a reboot that ends as a stream opens is known with that stream") {
  const uint64_t before = runner->incarnation();
  node.before(fmt::format("POST /v1/{}/{}", job(), verb::kAgent), [this] { ++reboots; });
  const Fd stream = runner->connect(GuestLink::IfPaused::kWake, {});
  CHECK(runner->incarnation() == before + 1);
}

TEST_CASE_METHOD(OneRunner, "the calls that made way for a stop go on if it fails") {
  const auto waker = begin_slow_wake();
  s3.server.inject("DELETE", {403});
  places_jobs = true;
  CHECK(error_of([&] { runner->stop(); }).code() == ErrorCode::kUnavailable);
  CHECK_FALSE(waker->error());
  CHECK(nomad.jobs() == std::set{job()});
}

TEST_CASE_METHOD(OneRunner, "the calls behind a failed wake share its failure, or leave") {
  const auto waker = begin_slow_wake();
  const Caller second(wake);
  const Caller third(connect);
  Caller impatient(GENERATE(true, false) ? wake : connect);
  impatient.leave();
  CHECK(impatient.error() == ErrorCode::kCancelled);

  places_jobs = true;
  records.change(id, [](Record& record) {
    record.failure = Error(ErrorCode::kBootFailed, "no luck");
    record.job.clear();
  });
  CHECK(waker->error() == ErrorCode::kBootFailed);
  CHECK(second.error() == ErrorCode::kBootFailed);
  CHECK(third.error() == ErrorCode::kBootFailed);
  CHECK(nomad.jobs().empty());
  wake({});
  CHECK(runner->status().state == SandboxState::kRunning);
}

TEST_CASE_METHOD(OneRunner, "a call does not begin during an idle pause") {
  Gate gate;
  node.before(fmt::format("POST /v1/{}/pause", job()), gate.hook());
  const Caller pauser([&](const std::stop_token&) {
    while (!runner->pause_if_idle({}, {})) {
    }
  });
  gate.wait_until_reached();
  SandboxState seen = SandboxState::kStopped;
  const Caller caller([&](const std::stop_token& stop) {
    const GuestLink::Call call = runner->begin_call(stop);
    seen = runner->status().state;
  });
  gate.open();
  REQUIRE_FALSE(caller.error());
  CHECK(seen == SandboxState::kPaused);
}

TEST_CASE_METHOD(OneRunner, "a paused sandbox gives up its thread, and its followers do not poll") {
  std::atomic<int> looks = 0;
  runner->set_hooks({.before_waiting = [&] { ++looks; }});
  pause();
  const Caller follower(
      [&](const std::stop_token& stop) { runner->connect(GuestLink::IfPaused::kWait, stop); });
  const size_t requests = s3.server.count("") + nomad.server.count("") + node.count("");
  REQUIRE(eventually([&] { return runner->status().needs_tending && looks > 0; }));
  runner->tend({});
  CHECK_FALSE(runner->status().needs_tending);
  CHECK(looks == 1);
  CHECK(s3.server.count("") + nomad.server.count("") + node.count("") == requests);

  wake({});
  CHECK_FALSE(follower.error());
}

TEST_CASE_METHOD(FakeCluster, "a job is stopped in the end, and only if no sandbox has it") {
  const std::shared_ptr<Sandbox> bystander = create();
  nomad.add("hutch-0123456789abcdef-01234567-0123456789abcdef");
  const std::set<std::string> others = nomad.jobs();
  const std::shared_ptr<Sandbox> sandbox = create();

  SECTION("when Nomad failed to stop it") {
    nomad.server.inject("DELETE", {GENERATE(404, 500)}, 100);
    GENERATE(true, false) ? sandbox->pause() : sandbox->stop();
    nomad.server.heal();
  }
  SECTION("when Nomad registered it after the wake had failed") {
    sandbox->pause();
    nomad.server.inject("POST", {500}, 100);
    CHECK(error_of([&] { sandbox->wake(); }).code() == ErrorCode::kUnavailable);
    nomad.server.heal();
    nomad.add(records.read(sandbox->id()).job);
  }
  CHECK(nomad.jobs().size() == others.size() + 1);
  home->collect_garbage();
  CHECK(nomad.jobs() == others);
}

TEST_CASE_METHOD(FakeCluster, "only one sandbox at a time runs with a WireGuard key") {
  const auto tunnel = [](char own, char peer) {
    return network::Settings{
        .wireguard = fmt::format(
            "[Interface]\nPrivateKey = {}\nAddress = 10.8.0.2/24\n[Peer]\n"
            "PublicKey = {}\nAllowedIPs = 10.8.0.0/24\nEndpoint = 127.0.0.1:1\n",
            http::to_base64(std::string(32, own)), http::to_base64(std::string(32, peer)))};
  };
  const auto check_refused = [](const auto& action) {
    const Error error = error_of(action);
    CHECK(error.code() == ErrorCode::kConflict);
    CHECK(mentions(error, "same WireGuard key"));
  };
  const std::shared_ptr<Sandbox> paused = create_paused({.network = tunnel('a', 'p')});
  std::shared_ptr<Sandbox> running = create({.network = tunnel('a', 'p')});
  check_refused([&] { create({.network = tunnel('a', 'p')}); });
  check_refused([&] { paused->wake(); });
  const std::shared_ptr<Sandbox> other_key = create({.network = tunnel('b', 'p')});
  const std::shared_ptr<Sandbox> other_peer = create({.network = tunnel('a', 'q')});
  check_refused([&] {
    other_key->change_network([&](network::Settings& settings) { settings = tunnel('a', 'p'); });
  });
  CHECK(nomad.jobs().size() == 3);

  // As after a restart of the service.
  const std::string id = std::exchange(running, nullptr)->id();
  running = Sandbox::open(home, id);
  check_refused([&] { paused->wake(); });
  running->pause();
  paused->wake();
  const std::string snapshot = running->snapshot();
  check_refused([&] { running->roll_back(snapshot); });
  check_refused([&] { running->fork(1); });
}

}  // namespace
}  // namespace hutch::cluster
