#include <algorithm>

#include "cli/commands.h"
#include "cli/output.h"
#include "cli/sandbox_options.h"
#include "cli/smoke_test.h"
#include "hutch/home.h"
#include "service/host/checks.h"
#include "service/host/local_service.h"
#include "service/host/report.h"

namespace hutch::cli {

namespace {

using host::Check;
using host::Verdict;

std::string verdict_name(Verdict verdict) {
  if (verdict == Verdict::kOk) {
    return "ok";
  }
  return verdict == Verdict::kWarning ? "warning" : "failed";
}

bool has_failed(const std::vector<Check>& checks) {
  return std::ranges::count(checks, Verdict::kFailed, &Check::verdict) != 0;
}

// With a remote service, nothing about this machine matters.
std::vector<Check> check_remote_service(const client::ServiceAddress& address, const Json& shape) {
  std::vector<Check> checks{host::run_check("service", [&] {
    const Json info = client::Client(address).request("GET", {{"v1", "info"}});
    return "hutch " + info["version"].text() + " (" + info["host"].text() + ") at HUTCH_URL";
  })};
  if (!has_failed(checks)) {
    checks.push_back(host::run_check("sandbox", [&] { return run_smoke_test(address, shape); }));
  }
  return checks;
}

std::vector<Check> check_local_service(const Path& home, const Json& shape) {
  std::vector<Check> checks = host::check_this_machine(home, shape["unplugged"].is_null());
  // A service that runs already may have rights or flags that this process lacks.
  if (has_failed(checks) && !host::find_local_service(home)) {
    return checks;
  }
  const Check smoke_test = host::run_check("sandbox", [&] {
    const host::BorrowedService service(home, warn);
    return run_smoke_test(client::ServiceAddress::of_socket(service.socket()), shape);
  });
  for (Check& check : checks) {
    if (check.verdict == Verdict::kFailed && smoke_test.verdict == Verdict::kOk) {
      check.verdict = Verdict::kWarning;
    }
  }
  if (std::ranges::count(checks, smoke_test.finding, &Check::finding) == 0) {
    checks.push_back(smoke_test);
  }
  return checks;
}

// For a report that will be shared: HUTCH_URL may hold a password or a private host's name, and an
// error message may quote any part of it.
void hide_url(std::vector<Check>& checks) {
  for (Check& check : checks) {
    if (check.verdict == Verdict::kFailed) {
      check.finding = "at HUTCH_URL; `hutch doctor` says why";
      check.remedy.clear();
    }
  }
}

Json to_json(const std::vector<Check>& checks) {
  Json::Array list;
  for (const Check& check : checks) {
    list.push_back(Json::Object{{"name", check.name},
                                {"verdict", verdict_name(check.verdict)},
                                {"finding", check.finding},
                                {"remedy", check.remedy}});
  }
  return list;
}

void print_checks(const std::vector<Check>& checks) {
  std::vector<Row> rows;
  for (const Check& check : checks) {
    rows.push_back({verdict_name(check.verdict), check.name, check.finding});
    if (!check.remedy.empty()) {
      rows.push_back({"", "", check.remedy});
    }
  }
  print_table(rows);
}

void print_facts(const std::vector<host::Fact>& facts) {
  std::vector<Row> rows;
  for (const auto& [name, value] : facts) {
    rows.push_back({name, value});
  }
  print_table(rows);
  print("\n");
}

}  // namespace

int doctor(CommandLine& line) {
  Json shape = Json::Object();
  bool as_json = false;
  bool as_report = false;
  add_shape_options(line, shape);
  line.flag("--json", as_json, "Print JSON");
  line.flag("--report", as_report, "Also print what a bug report needs, with no secret in it");
  line.parse();
  if (as_json && as_report) {
    line.refuse("give either --json or --report");
  }

  const auto remote = client::ServiceAddress::from_environment();
  std::vector<Check> checks = remote ? check_remote_service(*remote, shape)
                                     : check_local_service(default_home_path(), shape);
  if (as_report) {
    if (remote) {
      hide_url(checks);
    }
    print_facts(host::describe_this_machine(default_home_path()));
  }
  if (as_json) {
    print_json(to_json(checks));
  } else {
    print_checks(checks);
  }
  return has_failed(checks) ? 1 : 0;
}

}  // namespace hutch::cli
