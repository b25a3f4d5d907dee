// A cluster's records, listings and credentials, and the messages between service and node.

#include <array>

#include "http/json.h"
#include "sandbox/store/hash.h"
#include "service/cluster/cpu_class.h"
#include "service/cluster/fencing_lease.h"
#include "service/cluster/messages.h"
#include "service/cluster/s3_formats.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/service/cluster/memory_store.h"

namespace hutch::fuzz {
namespace {

using namespace cluster;
using http::Json;

// Each sleep lasts an hour, so a lease is soon taken over.
class HurriedClock : public HostClock {
 public:
  Deadline now() const override { return now_; }
  Time date() const override { return HostClock::real().date(); }
  bool sleep_for(Clock::duration /*time*/, const std::stop_token& stop) const override {
    now_ += std::chrono::hours(1);
    return !stop.stop_requested();
  }

 private:
  mutable Deadline now_;
};

Json any_value(Input& input) {
  switch (input.below(5)) {
    case 0:
      return input.text(input.below(20));
    case 1:
      return Json::Object{{"code", input.text(3)}, {"detail", input.text(3)}};
    case 2:
      return input.one_in(2) ? Json() : Json(true);
    default:
      return input.any<int64_t>() >> input.below(64);
  }
}

// The damage has a right checksum, as if a faulty node had written it.
std::string damaged_manifest(Input& input, const std::string& manifest) {
  const std::string line = input.damage(manifest.substr(0, manifest.find('\n')));
  return line + "\n" + hash_of(line) + "\n";
}

// A record that parses must survive all that a node does with it, and parse again.
void try_record(Input& input) {
  constexpr std::array kFields{"saved",  "renewed", "version", "manifest", "job",    "cold",
                               "holder", "node",    "address", "loss",     "failure"};
  const MemoryStore store;
  const Records records(store);
  records.create("id", {.manifest = {.image = {.name = "ab"}, .cpu_class = "0123456789abcdef01"},
                        .job = "job",
                        .holder = "holder",
                        .address = "192.0.2.1:1"});
  Json json = Json::parse(store.get("sandboxes/id").value().contents);
  if (input.one_in(4)) {
    json.set("manifest", damaged_manifest(input, json["manifest"].text()));
  }
  for (uint32_t left = input.below(3); left > 0; --left) {
    const char* const field = kFields[input.below(input.one_in(2) ? 2 : kFields.size())];
    json.set(field, any_value(input));
  }
  store.put("sandboxes/id", input.one_in(4) ? input.damage(json.dump()) : json.dump());

  Record record;
  try {
    record = records.read("id");
    cpu_class_pattern(record.manifest.cpu_class);
  } catch (const Error& error) {
    require(error.code() == ErrorCode::kSnapshotDamaged || error.code() == ErrorCode::kUnsupported);
    return;
  }
  HurriedClock clock;
  FencingLease lease(records, clock, "id", record.job, std::chrono::seconds(60));
  require(lease.acquire({}).has_value());
  lease.renew();
  lease.release();
  require(records.read("id").saved == record.saved);
}

void try_message(Input& input) try {
  const network::Settings settings{.allow = {"example.com"}, .granted = {.rules = {"10.0.0.1"}}};
  switch (input.below(3)) {
    case 0: {
      const Report sent{.run_id = "run",
                        .started = input.usually_below<int64_t>(1000),
                        .duration = input.usually_below<int64_t>(1000)};
      const Report got =
          decode_report_answer(input.damage(encode(sent, Health{"holder"}, Denials(1)))).report;
      require(got.started + got.duration >= 0 && got.cpu_time >= 0);
      require(got.state <= SandboxState::kStopped);
      break;
    }
    case 1: {
      const NetworkStatus sent{.settings = settings, .denials = {{.name = "example.org"}}};
      const NetworkStatus got = decode_network_answer(input.damage(encode_network_answer(sent)));
      require(decode_network_answer(encode_network_answer(got)).settings == got.settings);
      break;
    }
    default: {
      const NetworkChange sent{settings, {"scope", {{"KEY", "sealed"}}}};
      const NetworkChange got = decode_network_change(input.damage(encode_network_change(sent)));
      require(got.settings.mode <= network::Mode::kNone);
    }
  }
} catch (const Error& error) {
  require(error.code() == ErrorCode::kMalformedData);
}

void try_listing(Input& input) try {
  const std::string page =
      "<?xml "
      "version=\"1.0\"?><ListBucketResult><IsTruncated>true</IsTruncated><Contents><Key>a&amp;"
      "b</Key></Contents><NextContinuationToken>next</NextContinuationToken></ListBucketResult>";
  const std::string xml = input.damage(page);
  // Part of a listing must not pass for all of it.
  require(!parse_listing(xml).next_token.empty() ||
          xml.find("<IsTruncated>true<") == std::string::npos);
} catch (const Error& error) {
  require(error.code() == ErrorCode::kUnavailable);
}

void try_credentials(Input& input) try {
  Json json = Json::Object{{"AccessKeyId", "id"}, {"SecretAccessKey", "secret"}};
  json.set(input.one_in(2) ? "AccessKeyId" : "SessionToken", any_value(input));
  const Credentials got = parse_credentials(input.damage(json.dump()));
  require((got.access_key_id + got.session_token).find_first_of("\r\n") == std::string::npos);
} catch (const Error& error) {
  require(error.code() == ErrorCode::kMalformedData);
}

}  // namespace

void run(Input& input) {
  try_record(input);
  try_message(input);
  try_listing(input);
  try_credentials(input);
}

}  // namespace hutch::fuzz
