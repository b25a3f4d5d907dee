#include "service/cluster/messages.h"

#include "tests/unit/catch.h"

namespace hutch::cluster {
namespace {

TEST_CASE("a report is read with or without the health that an older node leaves out") {
  const Report report{.started = 1, .duration = 2};
  CHECK(decode_report_answer(encode(report)).report.duration == 2);
  CHECK(decode_report_answer(encode(report, Health{.holder = "h"})).health.holder == "h");
}

TEST_CASE("a report whose times would overflow, or whose state is unknown, is refused") {
  const Report report = GENERATE(Report{.started = INT64_MAX, .duration = 1},
                                 Report{.started = INT64_MIN, .duration = -1},
                                 Report{.cpu_time = INT64_MIN}, Report{.state = SandboxState{9}});
  CHECK(error_of([&] { decode_report_answer(encode(report)); }).code() ==
        ErrorCode::kMalformedData);
}

TEST_CASE("network settings cross the link with their grants, and only in a known mode") {
  network::Settings settings{.allow = {"10.0.0.1"}, .granted = {.rules = {"10.0.0.1"}}};
  CHECK(decode_network_change(encode_network_change({settings})).settings == settings);
  CHECK(decode_network_answer(encode_network_answer({settings})).settings == settings);
  settings.mode = network::Mode{9};
  CHECK(mentions(error_of([&] { decode_network_change(encode_network_change({settings})); }),
                 "mode"));
}

}  // namespace
}  // namespace hutch::cluster
