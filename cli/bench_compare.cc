#include "base/fail.h"
#include "bench/report/comparison.h"
#include "cli/bench.h"
#include "cli/output.h"

namespace hutch::cli {

namespace {

bench::Report read_report(const std::string& path) {
  const std::string text = read_file(path);
  try {
    return bench::parse_report(text);
  } catch (const Error& error) {
    fail(error.code(), "{} is not a report of `hutch bench --json`: {}", path, error.what());
  }
}

}  // namespace

int bench_compare(CommandLine& line) {
  std::string first;
  std::string second;
  uint32_t drift_percent = 5;
  bool as_json = false;
  std::optional<std::string> html;
  line.argument("A", first, "The first report");
  line.argument("B", second, "The second, whose figures are divided by the first's");
  line.option("--drift", "PERCENT", integer_setter(drift_percent, 0, 1000),
              "How far any two runs on the host may differ (5)");
  line.flag("--json", as_json, "Print JSON");
  line.option("--html", "FILE", html, "Also write a page that plots the ratios");
  line.parse();

  const bench::Report before = read_report(first);
  const bench::Comparison comparison =
      bench::compare(before, read_report(second), 1 + drift_percent / 100.0);
  ReportFile(html).write([&] { return bench::to_html(comparison); });
  if (as_json) {
    print_json(bench::to_json(comparison));
  } else {
    print(bench::to_table(comparison));
  }
  return 0;
}

}  // namespace hutch::cli
