// The report that `hutch bench compare` reads, and the kernel log that a boot's phases come from.

#include "bench/phases.h"
#include "bench/report/comparison.h"
#include "hutch/error.h"
#include "tests/fuzz/fuzz.h"

namespace hutch::fuzz {
namespace {

bench::Report make_report(Input& input) {
  bench::Result result{.name = "peer"};
  for (uint32_t left = 1 + input.below(8); left > 0; --left) {
    result.measurements.add(bench::duration("create_true", "create"), input.below(200));
  }
  return {.setting = http::Json::Object{{"host", "hardware"}, {"memory", input.any<int64_t>()}},
          .rounds = 1 + input.below(8),
          .levels = {{1, {result, result}}},
          .reference = {1.0 + input.below(9)}};
}

}  // namespace

void run(Input& input) {
  const bench::Report valid = make_report(input);
  std::optional<bench::Comparison> comparison;
  try {
    const std::string text = input.damage(bench::to_json(valid).dump());
    comparison = bench::compare(valid, bench::parse_report(text), 1);
  } catch (const Error& error) {
    require(error.code() == ErrorCode::kMalformedData ||
            error.code() == ErrorCode::kInvalidArgument);
  }
  if (comparison) {
    require(bench::to_table(*comparison).find('\033') == std::string::npos);
    require(bench::to_html(*comparison).find("nan%") == std::string::npos);
  }
  const auto until_init =
      bench::time_until_init(input.damage("[ 1.500000] Run /init as init process"));
  require(until_init.value_or(Clock::duration()).count() >= 0);
}

}  // namespace hutch::fuzz
