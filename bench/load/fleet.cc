// The scenario `fleet`: what follows the number of sandboxes, and what does not.

#include <csignal>

#include "base/fail.h"
#include "bench/load/scratch_service.h"
#include "bench/load/seed.h"
#include "bench/scenarios/scenarios.h"
#include "bench/statistics.h"
#include "client/remote_sandbox.h"

namespace hutch::bench {
namespace {

constexpr uint64_t kLargeFleet = 10'000;
constexpr uint64_t kCharges = 3'000'000;
constexpr uint64_t kPageSize = 100;
constexpr int kStartsTimed = 3;

// A service whose sandboxes are all copies of one real one.
class SeededService : public ScratchService {
 public:
  SeededService(Trial& trial, const ServiceRecipe& recipe)
      : ScratchService(recipe), check_in_([&trial] { trial.recorder().check_in(); }) {
    original_ = create(admin());
    client::RemoteSandbox sandbox(admin(), original_);
    sandbox.exec(http::Json::Object{{"argv", trial.probe().argv}});
    sandbox.request("POST", {{"pause"}});
    rest();
  }

  // Both leave the service ended.
  void grow_to(uint64_t sandboxes) {
    end(SIGTERM);
    seed_sandboxes(home(), original_, sandboxes, check_in_);
  }
  void add_charges(uint64_t count) {
    end(SIGTERM);
    seed_charges(home(), original_, count, check_in_);
  }

  void rest() const { await_rest(check_in_); }

 private:
  std::function<void()> check_in_;
  std::string original_;
};

struct StartCost {
  double milliseconds = 0;
  double memory = 0;
};

// Leaves the service running and at rest.
StartCost measure_start(Trial& trial, ScratchService& service, const std::string& name,
                        const std::string& which, int times) {
  std::vector<double> samples;
  for (int time = 0; time < times; ++time) {
    if (time > 0) {
      service.end(SIGTERM);
    }
    let_host_settle();
    const Clock::time_point began = Clock::now();
    service.start();
    samples.push_back(milliseconds(Clock::now() - began));
    trial.record(duration("start_" + name, "the service's start with " + which), samples.back());
  }
  service.await_rest([&] { trial.recorder().check_in(); });
  trial.record(size("service_memory_" + name, "the service's private memory with " + which),
               service.private_memory());
  return {quantile(samples, 0.5), service.private_memory()};
}

void time_calls(Trial& trial, ScratchService& service, const std::string& name,
                const std::string& which, uint64_t page_size) {
  client::Client& admin = service.admin();
  Recorder& recorder = trial.recorder();
  // The connection has been idle, and the caches are another service's.
  admin.request("GET", {{"v1", "info"}});
  std::string id;
  recorder.time(duration("create_" + name, "create with " + which),
                [&] { id = service.create(admin); });
  client::RemoteSandbox(admin, id).stop();
  recorder.time(duration("list_" + name, "list of one page with " + which), [&] {
    const http::Target page{{"v1", "sandboxes"}, {{"limit", std::to_string(page_size)}}};
    if (admin.request("GET", page)["sandboxes"].items().size() != page_size) {
      fail(ErrorCode::kInternal, "the service did not list a whole page");
    }
  });
  recorder.time(duration("scrape_" + name, "scrape of /metrics with " + which),
                [&] { admin.open("GET", {{"metrics"}})->response().body.read_all(SIZE_MAX); });
}

}  // namespace

void large_fleet(Trial& trial) {
  const std::optional<ServiceRecipe> recipe = trial.subject().service_recipe();
  if (!recipe) {
    return;
  }
  const uint64_t many = std::max<uint64_t>(trial.scaled(kLargeFleet), 10);
  const uint64_t tenth = many / 10;
  const uint64_t page_size = std::min(kPageSize, tenth);
  const uint64_t charges = trial.scaled(kCharges);

  SeededService large(trial, *recipe);
  large.grow_to(tenth);
  const StartCost less =
      measure_start(trial, large, "tenth", fmt::format("{} paused", tenth), kStartsTimed);
  large.grow_to(many);
  const StartCost more =
      measure_start(trial, large, "large", fmt::format("{} paused", many), kStartsTimed);
  trial.record({"start_growth", Unit::kPercent, "the second of those starts, of the first"},
               100 * more.milliseconds / less.milliseconds);
  trial.record(size("memory_per_paused", "the service's memory for each paused sandbox"),
               (more.memory - less.memory) / static_cast<double>(many - tenth));

  const std::string history = fmt::format("{} paused and {} charges", many, charges);
  large.add_charges(charges);
  measure_start(trial, large, "history", history, 1);

  // The list of an empty host would be empty too, so this one has the one page.
  SeededService small(trial, *recipe);
  small.grow_to(page_size);
  small.start();
  small.rest();

  // Each is frozen during the other's turn, so that its background work slows only its own calls.
  for (uint32_t round = 0; round < trial.workload().rounds; ++round) {
    trial.recorder().check_in();
    for (const bool is_large : {round % 2 == 0, round % 2 != 0}) {
      large.freeze(!is_large);
      small.freeze(is_large);
      time_calls(trial, is_large ? large : small, is_large ? "large" : "small",
                 is_large ? history : fmt::format("{} paused", page_size), page_size);
    }
  }
}

}  // namespace hutch::bench
