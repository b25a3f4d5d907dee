// What the fleet puts in the ledger, and spending caps.

#include "tests/unit/service/fleet/fake_fleet.h"

namespace hutch {
namespace {

using namespace std::chrono_literals;

struct MeteredSandbox : FakeFleet {
  MeteredSandbox() {
    // The first rounds meter and compact every new sandbox.
    pass(3s);
  }

  Usage usage() const { return fleet->usage(ann, {.sandbox = managed->id()}).total; }

  // As the ledger has it, without the metering that a query for usage does first.
  bool ledger_has(const std::string& metric) const {
    return fleet->metrics().find("\n" + metric + "\n") != std::string::npos;
  }

  void use(std::chrono::seconds cpu_time, uint64_t bytes_sent, uint64_t stored_bytes) const {
    launcher->edit(managed->id(), [&](FakeLauncher::Machine& machine) {
      machine.status.run->cpu_time = cpu_time;
      machine.status.run->traffic_so_far.bytes_sent = bytes_sent;
      machine.status.stored_bytes = stored_bytes;
    });
  }

  Managed managed = create({.shape = {.memory = kGiB}});
};

TEST_CASE_METHOD(MeteredSandbox, "each run is metered once, and stays on the bill after a stop") {
  use(2s, 100, 500);
  CHECK(usage().stored_bytes == 500);
  managed->pause();
  pass(5s);
  managed->sandbox().wake();
  pass(4s);
  use(1s, 130, 500);
  managed->stop();

  const Usage total = usage();
  CHECK(total.runs == 2);
  CHECK(total.memory_gib_seconds == 3 + 4);
  CHECK(total.cpu_seconds == 2 + 1);
  CHECK(total.bytes_sent == 130);
  CHECK(total.stored_bytes == 0);
}

TEST_CASE_METHOD(MeteredSandbox, "a run that goes on is recorded once a minute") {
  use(2s, 0, 500);
  pass(60s);
  CHECK(ledger_has("hutch_cpu_seconds_total 2"));
}

TEST_CASE_METHOD(MeteredSandbox, "a crashed run is metered up to its crash") {
  use(2s, 100, 500);
  launcher->crash(managed->id(), /*calls_hook=*/GENERATE(true, false));
  pass(3s);
  CHECK(logged("crashed") == 1);
  CHECK(ledger_has("hutch_cpu_seconds_total 2"));
  CHECK(usage().running_seconds == 3);
  CHECK(usage().bytes_sent == 100);
  CHECK(usage().stored_bytes == 500);
}

TEST_CASE_METHOD(MeteredSandbox, "a crash that only a query for usage notices is in its answer") {
  use(2s, 100, 500);
  launcher->crash(managed->id());
  CHECK(usage().stored_bytes == 500);
}

TEST_CASE_METHOD(MeteredSandbox, "a crash just before a shutdown is metered") {
  use(2s, 100, 500);
  launcher->crash(managed->id());
  fleet->close(Fleet::ShutdownMode::kLeaveRunning);
  CHECK(ledger_has("hutch_sent_bytes_total 100"));
}

TEST_CASE_METHOD(MeteredSandbox, "a crash in the middle of metering is metered afterwards") {
  launcher->at_next(Step::kAfterStatus, [&] {
    use(2s, 100, 500);
    launcher->crash(managed->id());
    managed->sandbox().tend();
  });
  managed->meter();
  CHECK(usage().stored_bytes == 500);
}

TEST_CASE_METHOD(MeteredSandbox,
                 "a run that crashed on a full disk is metered once there is room") {
  use(2s, 100, 500);
  launcher->crash(managed->id());
  {
    const FullDisk full_disk;
    pass(1s);
  }
  pass(15s);
  CHECK(ledger_has("hutch_cpu_seconds_total 2"));
  CHECK(ledger_has("hutch_sent_bytes_total 100"));
  CHECK(ledger_has("hutch_stored_bytes 500"));
}

TEST_CASE_METHOD(FakeFleet, "a sandbox pauses at its spending cap, until the cap is raised") {
  // A dollar for each second that a sandbox of 1 GiB runs.
  options.rates = {.vcpu_hour = 0, .memory_gib_hour = 3600};
  restart();
  const Managed managed = create({.shape = {.memory = kGiB}, .policy = {.spending_cap = 4.5}});
  // The cap covers all runs together.
  pass(2s);
  managed->pause();
  managed->sandbox().wake();
  pass(2s);
  CHECK(state(managed) == kRunning);
  pass(1s);
  CHECK(state(managed) == kPaused);
  CHECK(managed->record().pause_reason == PauseReason::kSpendingCap);
  CHECK(error_of([&] { managed->sandbox().wake(); }).code() == ErrorCode::kSpendingCapReached);
  CHECK(error_of([&] { fleet->fork(*managed, {}); }).code() == ErrorCode::kSpendingCapReached);

  managed->update({.policy = PolicyChange().set(&Policy::spending_cap, 100)});
  managed->sandbox().wake();
  pass(2s);
  CHECK(state(managed) == kRunning);
}

}  // namespace
}  // namespace hutch
