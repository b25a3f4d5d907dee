#include <unistd.h>

#include "base/file.h"
#include "base/size.h"
#include "base/text.h"
#include "bench/peers/peer_subject.h"
#include "bench/scenarios/catalog.h"
#include "bench/service_subject.h"
#include "cli/bench.h"
#include "cli/connect.h"
#include "cli/sandbox_options.h"
#include "hutch/home.h"
#include "sandbox/prerequisites.h"
#include "service/emulator/emulated_host.h"

namespace hutch::cli {

namespace {

// Whether each Firecracker that runs tracks dirty pages.
std::vector<bool> parse_tracking(const std::string& text) {
  const std::string word = to_lower(text);
  if (word != "off" && word != "on" && word != "both") {
    throw UsageError(quote(text) + " is not off, on or both");
  }
  return word == "both" ? std::vector{false, true} : std::vector{word == "on"};
}

// What to measure, and what to compare it with.
struct ScenarioFlags {
  explicit ScenarioFlags(CommandLine& line) {
    line.option("--only", "SCENARIO,...", only, "Those of docs/performance.md, or all");
    line.option("--changed", "SIZE", size_setter(workload.changed),
                "Memory that the scenario stall changes (300 MB)");
    line.option("--rest", "SECONDS", integer_setter(workload.rest_seconds, 0, 86400),
                "The rest in the scenario rest (45)");
    line.option("--running", "N", integer_setter(workload.running, 1, 100000),
                "Running sandboxes in the scenario crowd (100)");
    line.option("--paused", "N", integer_setter(workload.paused, 0, 100000), "Paused ones (1000)");
    line.option("--load", "PERCENT", integer_setter(workload.load_percent, 1, 1000),
                "The size of the scenarios fleet, connections, flood and soak (100)");
    line.option("--pull", "REFERENCE", workload.pulls,
                "An image for the scenario images; may be repeated");
    line.option("--bundle", "FILE", bundle, "What the scenario launch runs (this program)");
    line.flag("--qemu", qemu, "Measure QEMU's microvm too");
    line.option("--firecracker", "PROGRAM", firecracker, "Measure this Firecracker too");
    line.option(
        "--dirty-tracking", "MODE",
        [this](const std::string& text) { tracking = parse_tracking(text); },
        "Firecracker's tracking of dirty pages: off, on or both (both)");
    line.option("--other", "URL", other, "Measure the Hutch service there too");
    line.option("--peers-skip", "SCENARIO,...", peers_skip, "Measure only Hutch in these");
    add_sandbox_options(line, sandbox);
    line.option("--snapshot", "SNAPSHOT", text_field(sandbox, "snapshot"), "The same as --from");
    line.optional_command(workload.command);
  }

  std::vector<std::string> only;
  bench::Workload workload;
  std::optional<std::string> bundle;
  bool qemu = false;
  std::optional<std::string> firecracker;
  std::vector<bool> tracking{false, true};
  std::optional<std::string> other;
  std::vector<std::string> peers_skip;
  Json sandbox = Json::Object();
};

// The local service's home, if this process has the rights to inspect that service's monitors.
std::optional<Path> inspectable_home() {
  const bool is_local = !client::ServiceAddress::from_environment();
  if (is_local && has_hardware_virtualization() && ::geteuid() == 0) {
    return default_home_path();
  }
  return std::nullopt;
}

std::vector<bench::Peer> choose_peers(const ScenarioFlags& flags) {
  std::vector<bench::Peer> peers;
  if (flags.qemu) {
    peers.push_back(bench::qemu_microvm(emulator::emulator_directory()));
  }
  for (const bool tracks : flags.tracking) {
    if (flags.firecracker) {
      peers.push_back(bench::firecracker(*flags.firecracker, tracks));
    }
  }
  if (!peers.empty() && !flags.sandbox["snapshot"].is_null()) {
    throw UsageError(
        "other monitors cannot start from a snapshot of Hutch's. Give them an --image");
  }
  if (!peers.empty() && !inspectable_home()) {
    throw UsageError(
        "other monitors run beside the local service, which takes root, KVM and no HUTCH_URL. "
        "Without hardware virtualization, use `./dev emulate hutch bench`");
  }
  return peers;
}

bench::Selection select_scenarios(const ScenarioFlags& flags) {
  const bool times_command = flags.only.empty() && !flags.workload.command.empty();
  bench::Selection selection =
      bench::choose_scenarios(times_command ? std::vector<std::string>{"create,exec"} : flags.only);
  // A snapshot can only be restored.
  if (!flags.sandbox["snapshot"].is_null()) {
    std::erase_if(selection.scenarios,
                  [](const auto& scenario) { return scenario.name == "boot"; });
  }
  return selection;
}

Shape shape_of(const Json& setting) {
  return {.cpus = static_cast<uint32_t>(setting["cpus"].integer()),
          .memory = static_cast<uint64_t>(setting["memory"].integer()),
          .disk = static_cast<uint64_t>(setting["disk"].integer()),
          .image = setting["image"].text()};
}

// The service's setting, with the flags that change what a metric means.
Json with_workload(Json setting, const ScenarioFlags& flags) {
  const bench::Workload& workload = flags.workload;
  setting.set("sandboxOptions", flags.sandbox);
  setting.set("command", workload.command);
  setting.set("workload", Json::Object{{"changed", workload.changed},
                                       {"restSeconds", workload.rest_seconds},
                                       {"running", workload.running},
                                       {"paused", workload.paused},
                                       {"loadPercent", workload.load_percent}});
  return setting;
}

}  // namespace

int bench_sandboxes(CommandLine& line) {
  const BenchFlags run_flags(line);
  ScenarioFlags flags(line);
  line.parse();
  if (flags.workload.changed < kMiB) {
    line.refuse("--changed: the least is 1 MiB");
  }
  const bench::Selection selection = select_scenarios(flags);
  const bench::Selection skipped =
      flags.peers_skip.empty() ? bench::Selection() : bench::choose_scenarios(flags.peers_skip);
  flags.workload.left_out = selection.left_out;
  flags.workload.rounds = run_flags.rounds;
  const std::vector<bench::Peer> peers = choose_peers(flags);
  const client::ServiceAddress address = find_service();

  const BenchRun run(line, run_flags);
  run.show("making the templates");
  const uint32_t clients = run_flags.concurrency.back();
  const Path job_program =
      flags.bundle ? std::filesystem::absolute(*flags.bundle) : executable_path();
  bench::ServiceSubject own({"hutch", address, flags.sandbox, clients, inspectable_home(),
                             inspectable_home() ? job_program : Path()});
  std::vector<std::unique_ptr<bench::Subject>> others;
  for (const bench::Peer& peer : peers) {
    others.push_back(std::make_unique<bench::PeerSubject>(
        peer, Assets::installed(), shape_of(own.setting()), default_home_path()));
  }
  if (flags.other) {
    others.push_back(std::make_unique<bench::ServiceSubject>(
        bench::ServiceSubject::Options{"other", {.url = *flags.other}, flags.sandbox, clients}));
  }
  std::vector entrants{bench::enter(own, flags.workload, selection.scenarios)};
  for (const std::unique_ptr<bench::Subject>& other : others) {
    entrants.push_back(
        bench::enter(*other, flags.workload, selection.scenarios, skipped.scenarios));
  }
  run.measure(entrants, with_workload(own.setting(), flags));
  return 0;
}

}  // namespace hutch::cli
