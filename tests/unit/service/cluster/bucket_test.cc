#include "service/cluster/bucket.h"

#include "base/temporary_folder.h"
#include "service/cluster/fencing_lease.h"
#include "tests/unit/catch.h"
#include "tests/unit/service/cluster/fake_servers.h"

namespace hutch::cluster {
namespace {

struct OneBucket {
  OneBucket() { records.create("id", {.job = "job"}); }

  FakeS3 s3;
  Bucket bucket{s3.address()};
  const Records records{bucket};
};

TEST_CASE_METHOD(OneBucket, "only NoSuchKey takes a lease away") {
  FencingLease lease(records, HostClock::real(), "id", "job", std::chrono::hours(1));
  REQUIRE(lease.acquire({}));
  const std::string body = GENERATE("", "404 page not found", "<Error><Code>NoSuchBucket</Code>");
  s3.server.inject(GENERATE("GET", "PUT"), {.status = 404, .body = body}, 100);
  CHECK(error_of([&] { lease.renew(); }).code() == ErrorCode::kUnavailable);
  CHECK(lease.is_valid());

  s3.server.heal();
  s3.objects.remove("sandboxes/id");
  CHECK(error_of([&] { lease.renew(); }).code() == ErrorCode::kSandboxNotFound);
  CHECK(lease.is_lost());
}

TEST_CASE_METHOD(OneBucket, "a proxy's 404 is no deletion") {
  s3.server.inject("DELETE", {404}, 100);
  CHECK(error_of([&] { records.remove("id"); }).code() == ErrorCode::kUnavailable);
}

TEST_CASE_METHOD(OneBucket, "a change is made exactly once, whatever befalls its requests") {
  const Fault fault{.status = GENERATE(as<int>(), Fault::kCut, 404, 408, 409, 429, 500, 503),
                    .reaches_server = GENERATE(false, true)};
  CAPTURE(fault.status, fault.reaches_server);
  s3.server.inject("GET", fault, 2);
  s3.server.inject("PUT", fault, 2);
  CHECK(records.change("id", [](Record& record) { record.loss += "x"; }).loss == "x");
  CHECK(records.read("id").loss == "x");
}

TEST_CASE_METHOD(OneBucket, "a claim and a pause whose replies are lost both succeed") {
  FencingLease lease(records, HostClock::real(), "id", "job", std::chrono::hours(1));
  s3.server.inject("PUT", {.reaches_server = true});
  REQUIRE(lease.acquire({}));
  s3.server.inject("PUT", {.reaches_server = true});
  CHECK_NOTHROW(lease.update(clear_holder));
}

TEST_CASE_METHOD(OneBucket, "a repeat of a record's creation undoes no later change") {
  records.change("id", [](Record& record) { record.holder = "node"; });
  records.create("id", {.job = "job"});
  CHECK(records.read("id").holder == "node");
}

TEST_CASE_METHOD(OneBucket, "a refusal is not tried again") {
  s3.server.inject("GET", {403}, 100);
  CHECK(mentions(error_of([&] { records.read("id"); }), "answered 403"));
  CHECK(s3.server.count("GET") == 1);
}

TEST_CASE("the pauses between attempts grow, vary, and outlast a limit of one write a second") {
  const Backoff backoff;
  Clock::duration total{};
  std::set<Clock::duration> longest;
  for (int failures = 1; failures < backoff.attempts; ++failures) {
    total += backoff.delay(failures);
  }
  for (int sample = 0; sample < 50; ++sample) {
    longest.insert(backoff.delay(1000));
  }
  CHECK(total > std::chrono::seconds(3));
  CHECK(longest.size() > 1);
  CHECK(*longest.begin() >= backoff.longest_delay / 2);
  CHECK(*longest.rbegin() <= backoff.longest_delay);
}

TEST_CASE_METHOD(OneBucket, "a listing goes on past an empty page, wherever the bucket is named") {
  s3.is_bucket_in_host = GENERATE(false, true);
  bucket.probe();
  records.create("other", {});
  CHECK(records.ids() == std::vector<std::string>{"id", "other"});
  CHECK(s3.objects.list("probes").empty());
}

TEST_CASE_METHOD(OneBucket, "a listing that cannot reach its end fails") {
  const std::string page = GENERATE(
      "", "<IsTruncated>true</IsTruncated>", "<IsTruncated>perhaps</IsTruncated>",
      "<IsTruncated>true</IsTruncated><NextContinuationToken>same</NextContinuationToken>");
  s3.server.inject(
      "GET", {.status = 200, .body = "<ListBucketResult>" + page + "</ListBucketResult>"}, 10);
  CHECK(error_of([&] { records.ids(); }).code() == ErrorCode::kUnavailable);
}

TEST_CASE_METHOD(OneBucket, "the probe refuses a store that would fail later, with the remedy") {
  std::string remedy;
  SECTION("quoted ETags") {
    s3.matches_only_unquoted = true;
    remedy = R"("unquotedEtags": true)";
    BucketAddress address = s3.address();
    address.unquoted_etags = true;
    CHECK_NOTHROW(Bucket(address).probe());
  }
  SECTION("conditions") {
    s3.ignores_conditions = true;
    remedy = "ignores If-Match";
  }
  SECTION("listing") {
    s3.server.inject("GET /first?", {403}, 100);
    remedy = "s3:ListBucket";
  }
  CHECK(mentions(error_of([&] { bucket.probe(); }), remedy));
  CHECK(s3.objects.list("probes").empty());
}

TEST_CASE("temporary credentials are signed, and renewed ones are used at once") {
  FakeS3 s3;
  const TemporaryFolder folder;
  BucketAddress address = s3.address();
  address.credentials_file = folder.path() / "credentials";
  const Bucket bucket(address);
  for (const std::string name : {"first", "second"}) {
    const http::Json json = http::Json::Object{
        {"AccessKeyId", name}, {"SecretAccessKey", "secret"}, {"SessionToken", name + "+/="}};
    replace_file(address.credentials_file, json.dump(), Durability::kCached);
    bucket.put("key", "x");
    CHECK(s3.server.last_header("x-amz-security-token") == name + "+/=");
    CHECK_THAT(s3.server.last_header("Authorization"),
               Catch::Matchers::Matches(".*Credential=" + name + "/.*;x-amz-security-token.*"));
  }

  const std::string bad =
      GENERATE(R"({"SecretAccessKey": "hush)", R"({"SecretAccessKey": "hush"})",
               R"({"AccessKeyId": "a", "SecretAccessKey": "b", "SessionToken": "hush\r\nX: y"})");
  replace_file(address.credentials_file, bad, Durability::kCached);
  const Error error = error_of([&] { bucket.get("key"); });
  CHECK(error.code() == ErrorCode::kUnavailable);
  CHECK(mentions(error, address.credentials_file.native()));
  CHECK_FALSE(mentions(error, "hush"));
}

}  // namespace
}  // namespace hutch::cluster
