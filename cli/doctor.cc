#include "cli/commands.h"
#include "cli/output.h"
#include "client/client.h"
#include "host/checks.h"

namespace hutch::cli {

namespace {

using host::Verdict;

std::string_view verdict_name(Verdict verdict) {
  if (verdict == Verdict::kOk) {
    return "ok";
  }
  return verdict == Verdict::kWarning ? "warning" : "failed";
}

host::Check check_service(const client::ServiceAddress& address) {
  try {
    const Json info = client::Client(address).request("GET", {{"v1", "info"}});
    return {"service", Verdict::kOk,
            "hutch " + info["version"].text() + " (" + info["host"].text() + ") at " + address.url};
  } catch (const Error& error) {
    return {"service", Verdict::kFailed, error.what(), "Unset HUTCH_URL to use this machine."};
  }
}

}  // namespace

int doctor(CommandLine& line) {
  bool as_json = false;
  line.flag("--json", as_json, "Print JSON");
  line.parse();

  // With a remote service, nothing about this machine matters.
  const auto remote = client::ServiceAddress::from_environment();
  const std::vector<host::Check> checks =
      remote ? std::vector{check_service(*remote)} : host::check_this_machine();
  Json::Array report;
  std::vector<Row> rows;
  bool failed = false;
  for (const host::Check& check : checks) {
    const std::string verdict(verdict_name(check.verdict));
    report.push_back(Json::Object{{"name", check.name},
                                  {"verdict", verdict},
                                  {"finding", check.finding},
                                  {"remedy", check.remedy}});
    rows.push_back({verdict, check.name, check.finding});
    if (!check.remedy.empty()) {
      rows.push_back({"", "", check.remedy});
    }
    failed = failed || check.verdict == Verdict::kFailed;
  }
  if (as_json) {
    print_json(report);
  } else {
    print_table(rows);
  }
  return failed ? 1 : 0;
}

}  // namespace hutch::cli
