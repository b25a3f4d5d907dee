#include "client/answer.h"

#include "base/fail.h"
#include "base/size.h"
#include "base/text.h"

namespace hutch::client {

namespace {

constexpr size_t kMaxReplySize = 512 * kMiB;

Json parse_answer(std::string_view text) {
  try {
    return Json::parse(text);
  } catch (const Error&) {
    fail_broken_off();
  }
}

bool is_problem(const Json& reply) {
  return reply["status"].is<int64_t>() && reply["status"].integer() >= 400 &&
         !reply["code"].is_null();
}

Error proxy_error(int status) {
  const std::string got = fmt::format("got \"{} {}\"", status, http::reason_phrase(status));
  switch (status) {
    case 413:
      return {ErrorCode::kLimitExceeded,
              got +
                  ": the request is too large for a proxy in front of the service; raise the "
                  "proxy's limit, which in nginx is client_max_body_size"};
    case 429:
      return {ErrorCode::kUnavailable, got + ": a proxy limits the rate of calls"};
    case 502:
    case 503:
    case 504:
      return {ErrorCode::kUnavailable,
              got +
                  ": a proxy got no answer from the service; check that `hutch serve` runs "
                  "behind it, and the proxy's timeouts"};
    default:
      return {ErrorCode::kUnavailable, got + " from something that is not Hutch; check HUTCH_URL"};
  }
}

}  // namespace

RetryLater::RetryLater(const Error& refusal, std::chrono::seconds delay)
    : Error(refusal.code(), fmt::format("{} (try again in {} s)", refusal.what(), delay.count())),
      delay_(delay) {}

void require_success(http::Call& call) {
  try {
    call.response();
  } catch (const Error& error) {
    fail(error.code(), "the service did not answer: {}", error.what());
  }
  auto& [head, body] = call.response();
  if (head.status < 300) {
    return;
  }
  const Error refusal = head.headers.lists("Content-Type", "application/problem+json")
                            ? problem_error(parse_answer(body.read_all(kMaxReplySize)))
                            : proxy_error(head.status);
  const auto delay = parse_integer<uint32_t>(head.headers.find("Retry-After").value_or(""));
  if (delay && (head.status == 429 || head.status == 503)) {
    throw RetryLater(refusal, std::chrono::seconds(*delay));
  }
  throw Error(refusal);
}

Json read_json(http::Call& call) {
  auto& [head, body] = call.response();
  if (head.status == 204) {
    return {};
  }
  Json reply = parse_answer(body.read_all(kMaxReplySize));
  // A late answer sends its status before the outcome is known.
  if (head.headers.find("Hutch-Late-Answer") && is_problem(reply)) {
    throw problem_error(reply);
  }
  return reply;
}

Error problem_error(const Json& problem) {
  return {parse_error_code(problem["code"].text()).value_or(ErrorCode::kInternal),
          problem["detail"].text()};
}

void fail_broken_off() {
  fail(ErrorCode::kDisconnected, "the service's answer broke off, or is not JSON");
}

}  // namespace hutch::client
