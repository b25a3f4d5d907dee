#include "api/call_limits.h"

#include "api/previews/site.h"
#include "api/problem.h"
#include "tests/unit/catch.h"

namespace hutch::api {
namespace {

using namespace std::chrono_literals;

TEST_CASE("a tenant past its share of calls is told to come back, and can still stop and renew") {
  const bool lacks_descriptors = GENERATE(false, true);
  FairShare descriptors(lacks_descriptors ? 100 : 10'000);
  CallLimits limits(descriptors, 100, 10);
  std::vector<CallLimits::Permit> permits;
  const Error refusal = error_of([&] {
    for (;;) {
      permits.push_back(limits.admit({"ann"}, "calls"));
    }
  });
  CHECK(mentions(refusal, lacks_descriptors ? "open files" : "threads"));
  const http::Reply reply = problem_reply(refusal, status_of(refusal.code()));
  CHECK(reply.head.status == 429);
  CHECK(reply.head.headers.find("Retry-After") == "1");

  CHECK(limits.admit({"bob"}, "calls"));
  while (CallLimits::Permit stop = limits.try_admit_urgent({"ann"}, "stop")) {
    permits.push_back(stop);
  }
  CHECK(limits.try_admit_urgent({"ann"}, "renew"));
  CHECK(limits.try_admit_urgent({"bob"}, "stop"));
}

TEST_CASE("a tenant whose JSON fills its share of memory can still send a small body") {
  FairShare descriptors(100);
  CallLimits limits(descriptors);
  const FairShare::Claim unread = limits.count_json({"ann"}, CallLimits::kJsonBytes * 3 / 4);
  CHECK(mentions(error_of([&] { return limits.claim_json({"ann"}, kMiB); }), "memory"));
  CHECK(mentions(error_of([&] { return limits.admit({"ann"}, "calls"); }), "memory"));
  CHECK_NOTHROW(limits.claim_json({"ann"}, 100));
  CHECK(limits.claim_json({"bob"}, 16 * kMiB));
}

TEST_CASE("only a client that is refused again and again is slowed down") {
  FairShare descriptors(100);
  CallLimits limits(descriptors);
  const Deadline now = Clock::now();
  for (int refusal = 0; refusal < 100; ++refusal) {
    CHECK(limits.delay_refusal("ann", now) == 0ms);
  }
  for (int refusal = 0; refusal < 1000; ++refusal) {
    limits.delay_refusal("ann", now);
  }
  CHECK(limits.delay_refusal("ann", now) == 2s);
  CHECK(limits.delay_refusal("bob", now) == 0ms);
  CHECK(limits.delay_refusal("ann", now + 3s) == 0ms);
}

TEST_CASE("a guest's page gives no orders to an nginx in front, and is not buffered by it") {
  http::Headers headers{{"x-accel-redirect", "/internal"}, {"X-Accel-Buffering", "yes"}};
  translate_response(headers, "http://a.test", 80);
  CHECK_FALSE(headers.find("X-Accel-Redirect"));
  CHECK(headers.find("X-Accel-Buffering") == "no");
}

}  // namespace
}  // namespace hutch::api
