#include <fmt/core.h>
#include <poll.h>

#include "base/io.h"
#include "base/text.h"
#include "bench/report.h"
#include "bench/service_subject.h"
#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/output.h"
#include "cli/sandbox_options.h"
#include "cli/signals.h"

namespace hutch::cli {

namespace {

CommandLine::Setter count_up_to(int most, int& count) {
  return [most, &count](const std::string& value) {
    count = parse_integer<int>(value).value_or(0);
    if (count < 1 || count > most) {
      throw UsageError(fmt::format("{} is not a number from 1 to {}", quote(value), most));
    }
  };
}

// A line on a terminal's stderr that is gone at the end.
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

bench::Report measure(const Json& options, const bench::Plan& plan) {
  client::Client service = connect();
  bench::ServiceSubject subject(service, options);
  const Signals signals({SIGINT, SIGTERM, SIGHUP});
  const StatusLine status;
  const auto progress = [&](int round, std::string_view scenario) {
    if (wait_ready(signals.fd(), POLLIN, Clock::now())) {
      throw Interrupted{signals.next()};
    }
    const std::string done((round - 1) * 20 / plan.rounds, '#');
    status.show(fmt::format("[{:20}] round {} of {}: {}", done, round, plan.rounds, scenario));
  };
  status.show("making the first sandbox");
  const Json setting = subject.describe();
  return {setting, plan, bench::run(subject, plan, progress)};
}

}  // namespace

int bench(CommandLine& line) {
  Json options = Json::Object();
  bench::Plan plan;
  std::vector<std::string> only;
  bool as_json = false;
  line.option("--only", "SCENARIO,...", only,
              "Of boot, create, exec, memory, pause, fork, files, cycles, or all (all but cycles)");
  line.option("--rounds", "N", count_up_to(100000, plan.rounds), "Samples of each figure (20)");
  line.option("--concurrency", "N", count_up_to(100, plan.concurrency), "Clients at once (1)");
  line.flag("--json", as_json, "Print JSON, with every sample");
  add_sandbox_options(line, options);
  line.parse();
  plan.scenarios = bench::choose_scenarios(only);

  const bench::Report report = measure(options, plan);
  if (as_json) {
    print_json(report.to_json());
  } else {
    print(report.to_table());
  }
  return 0;
}

}  // namespace hutch::cli
