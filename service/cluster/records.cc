#include "service/cluster/records.h"

#include "base/fail.h"
#include "base/random.h"
#include "http/json.h"

namespace hutch::cluster {
namespace {

using http::Json;
using std::chrono::milliseconds;

constexpr int kVersion = 1;
constexpr int kMaxAttempts = 20;

std::string key_of(const std::string& id) {
  return "sandboxes/" + id;
}

std::string format_record(const Record& record) {
  Json json = Json::Object{
      {"version", kVersion},
      // So that no two writes have the same ETag.
      {"nonce", random_id()},
      {"manifest", format_manifest(record.manifest)},
      {"saved", record.saved.time_since_epoch() / milliseconds(1)},
      {"job", record.job},
      {"cold", record.is_cold},
      {"holder", record.holder},
      {"renewed", record.renewed.time_since_epoch() / milliseconds(1)},
      {"node", record.node},
      {"address", record.address},
      {"loss", record.loss},
  };
  if (record.failure) {
    json.set("failure", Json::Object{{"code", error_code_name(record.failure->code())},
                                     {"detail", record.failure->what()}});
  }
  return json.dump(2);
}

Record read_record(const Json& json, const std::string& origin) {
  Record record{
      .manifest = parse_manifest(json["manifest"].text(), origin),
      .saved = Time(milliseconds(json["saved"].integer())),
      .job = json["job"].text(),
      .is_cold = json["cold"].flag(),
      .holder = json["holder"].text(),
      .renewed = Time(milliseconds(json["renewed"].integer())),
      .node = json["node"].text(),
      .address = json["address"].text(),
      .loss = json["loss"].text(),
  };
  if (const Json& failure = json["failure"]; !failure.is_null()) {
    record.failure.emplace(parse_error_code(failure["code"].text()).value_or(ErrorCode::kInternal),
                           failure["detail"].text());
  }
  return record;
}

}  // namespace

Record parse_record(const std::string& text, const std::string& origin) {
  try {
    const Json json = Json::parse(text);
    if (json["version"].integer() != kVersion) {
      fail(ErrorCode::kUnsupported, "it has format {}; upgrade Hutch", json["version"].integer());
    }
    return read_record(json, origin);
  } catch (const Error& error) {
    const bool is_newer = error.code() == ErrorCode::kUnsupported;
    fail(is_newer ? error.code() : ErrorCode::kSnapshotDamaged, "cannot read {}: {}", origin,
         error.what());
  }
}

std::optional<Record> Records::find(const std::string& id) const {
  const std::optional<Bucket::Object> object = bucket_.get(key_of(id));
  return object ? std::optional(parse(id, object->contents)) : std::nullopt;
}

Record Records::read(const std::string& id) const {
  return parse(id, require(id).contents);
}

void Records::create(const std::string& id, const Record& record) const {
  bucket_.put(key_of(id), format_record(record));
}

Record Records::change(const std::string& id, const Edit& edit) const {
  for (int attempt = 0; attempt < kMaxAttempts; ++attempt) {
    const Bucket::Object object = require(id);
    Record record = parse(id, object.contents);
    edit(record);
    if (bucket_.put_if(key_of(id), format_record(record), object.etag)) {
      return record;
    }
  }
  fail(ErrorCode::kUnavailable, "the store keeps refusing to change {}",
       bucket_.url_of(key_of(id)));
}

void Records::remove(const std::string& id) const {
  bucket_.remove(key_of(id));
}

Bucket::Object Records::require(const std::string& id) const {
  std::optional<Bucket::Object> object = bucket_.get(key_of(id));
  if (!object) {
    fail(ErrorCode::kSandboxNotFound, "the store has no {}", bucket_.url_of(key_of(id)));
  }
  return std::move(*object);
}

Record Records::parse(const std::string& id, const std::string& text) const {
  return parse_record(text, bucket_.url_of(key_of(id)));
}

}  // namespace hutch::cluster
