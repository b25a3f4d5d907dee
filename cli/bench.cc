#include <poll.h>

#include "base/format.h"
#include "base/io.h"
#include "bench/peers/peer_subject.h"
#include "bench/report/report.h"
#include "bench/service_subject.h"
#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/output.h"
#include "cli/sandbox_options.h"
#include "cli/signals.h"
#include "hutch/home.h"
#include "sandbox/prerequisites.h"
#include "service/emulator/emulated_host.h"

namespace hutch::cli {

namespace {

struct BenchFlags {
  explicit BenchFlags(CommandLine& line) {
    line.option("--only", "SCENARIO,...", only, "Those of docs/performance.md, or all");
    line.option("--rounds", "N", integer_setter(sizes.rounds, 1, 100000),
                "Samples of each figure (20)");
    line.option("--concurrency", "N", integer_setter(sizes.concurrency, 1, 100),
                "Clients at once (1)");
    line.option("--running", "N", integer_setter(sizes.running, 1, 100000),
                "Running sandboxes in the scenario crowd (100)");
    line.option("--paused", "N", integer_setter(sizes.paused, 0, 100000), "Paused ones (1000)");
    line.flag("--qemu", qemu, "Measure QEMU's microvm too");
    line.option("--firecracker", "PROGRAM", firecracker, "Measure this Firecracker too");
    line.option("--other", "URL", other, "Measure the Hutch service there too");
    line.flag("--json", as_json, "Print JSON, with every sample");
    line.option("--html", "FILE", html, "Also write a page that plots every sample");
    add_sandbox_options(line, sandbox);
    line.parse();
  }

  std::vector<std::string> only;
  bench::Sizes sizes;
  bool qemu = false;
  std::optional<std::string> firecracker;
  std::optional<std::string> other;
  bool as_json = false;
  std::optional<std::string> html;
  Json sandbox = Json::Object();
};

// A progress line on stderr, shown only on a terminal and erased at the end.
class StatusLine {
 public:
  StatusLine() = default;
  StatusLine(const StatusLine&) = delete;
  StatusLine& operator=(const StatusLine&) = delete;
  ~StatusLine() { show(""); }

  void show(const std::string& text) const {
    if (visible_) {
      std::fputs(("\r\033[K" + text).c_str(), stderr);
    }
  }

 private:
  bool visible_ = ::isatty(STDERR_FILENO) != 0;
};

// The local service's home, if this process has the rights to inspect that service's monitors.
std::optional<Path> inspectable_home() {
  const bool is_local = !client::ServiceAddress::from_environment();
  if (is_local && has_hardware_virtualization() && ::geteuid() == 0) {
    return default_home_path();
  }
  return std::nullopt;
}

std::vector<bench::Peer> choose_peers(const BenchFlags& flags) {
  std::vector<bench::Peer> peers;
  if (flags.qemu) {
    peers.push_back(bench::qemu_microvm(emulator::emulator_directory()));
  }
  if (flags.firecracker) {
    peers.push_back(bench::firecracker(*flags.firecracker));
  }
  if (!peers.empty() && !inspectable_home()) {
    throw UsageError(
        "other monitors run beside the local service, which takes root, KVM and no HUTCH_URL. "
        "Without hardware virtualization, use `./dev emulate hutch bench`");
  }
  return peers;
}

Shape shape_of(const Json& setting) {
  return {.cpus = static_cast<uint32_t>(setting["cpus"].integer()),
          .memory = static_cast<uint64_t>(setting["memory"].integer()),
          .disk = static_cast<uint64_t>(setting["disk"].integer()),
          .image = setting["image"].text()};
}

struct Measured {
  bench::Report report;
  // What ended the run early, if anything did.
  std::exception_ptr failure;
};

Measured measure(const BenchFlags& flags) {
  const std::vector<bench::Scenario> scenarios = bench::choose_scenarios(flags.only);
  const std::vector<bench::Peer> peers = choose_peers(flags);
  const client::ServiceAddress address = find_service();
  const Signals signals({SIGINT, SIGTERM, SIGHUP});
  const StatusLine status;

  status.show("making the templates");
  const uint32_t clients = flags.sizes.concurrency;
  auto own = std::make_unique<bench::ServiceSubject>(
      bench::ServiceSubject::Options{"hutch", address, flags.sandbox, clients, inspectable_home()});
  const Json setting = own->setting();
  bench::Subjects subjects;
  subjects.push_back(std::move(own));
  for (const bench::Peer& peer : peers) {
    subjects.push_back(std::make_unique<bench::PeerSubject>(
        peer, Assets::installed(), shape_of(setting), default_home_path()));
  }
  if (flags.other) {
    subjects.push_back(std::make_unique<bench::ServiceSubject>(
        bench::ServiceSubject::Options{"other", {.url = *flags.other}, flags.sandbox, clients}));
  }

  const uint32_t rounds = flags.sizes.rounds;
  const auto progress = [&](uint32_t round, std::string_view step) {
    if (wait_ready(signals.fd(), POLLIN, Clock::now())) {
      throw Interrupted{signals.next()};
    }
    const std::string done((round - 1) * 20 / rounds, '#');
    status.show(fmt::format("[{:20}] round {} of {}: {}", done, round, rounds, step));
  };
  bench::Outcome outcome = bench::run(subjects, scenarios, flags.sizes, progress);
  if (outcome.rounds == 0) {
    std::rethrow_exception(outcome.failure);
  }
  bench::Sizes done = flags.sizes;
  done.rounds = outcome.rounds;
  return {{setting, done, std::move(outcome.results)}, outcome.failure};
}

}  // namespace

int bench(CommandLine& line) {
  const BenchFlags flags(line);
  // Opened before measuring, so that a bad path does not waste a whole run.
  const Fd page = flags.html ? open_file(*flags.html, O_WRONLY | O_CREAT, 0644) : Fd();
  const auto [report, failure] = measure(flags);
  if (flags.as_json) {
    print_json(bench::to_json(report));
  } else {
    print(bench::to_table(report));
  }
  if (page) {
    const std::string html = bench::to_html(report);
    write_all(page.get(), to_bytes(html));
    resize_file(page.get(), html.size());
  }
  if (failure) {
    std::rethrow_exception(failure);
  }
  return 0;
}

}  // namespace hutch::cli
