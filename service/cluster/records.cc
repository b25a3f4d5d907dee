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
      // An ETag is usually a hash of the contents, and no two writes may have the same one. A
      // writer also knows its own write by this.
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

// A Time counts nanoseconds in 64 bits, and so ends in the year 2262.
Time read_time(const Json& json) {
  constexpr int64_t kLatest = Time::max().time_since_epoch() / milliseconds(1);
  const int64_t time = json.integer();
  if (time < -kLatest || time > kLatest) {
    fail(ErrorCode::kMalformedData, "the time {} is out of range", time);
  }
  return Time(milliseconds(time));
}

Record read_record(const Json& json, const std::string& origin) {
  Record record{
      .manifest = parse_manifest(json["manifest"].text(), origin),
      .saved = read_time(json["saved"]),
      .job = json["job"].text(),
      .is_cold = json["cold"].flag(),
      .holder = json["holder"].text(),
      .renewed = read_time(json["renewed"]),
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
  const std::optional<ObjectStore::Object> object = store_.get(key_of(id));
  return object ? std::optional(parse(id, object->contents)) : std::nullopt;
}

Record Records::read(const std::string& id) const {
  return parse(id, require(id).contents);
}

void Records::create(const std::string& id, const Record& record) const {
  // Conditional, so that an attempt that arrives late cannot undo what a node has written since.
  // The id is new, so only an earlier attempt can fail the condition.
  store_.put_if(key_of(id), format_record(record), "");
}

Record Records::change(const std::string& id, const Edit& edit) const {
  ObjectStore::Object object = require(id);
  for (int attempt = 0; attempt < kMaxAttempts; ++attempt) {
    Record record = parse(id, object.contents);
    edit(record);
    const std::string text = format_record(record);
    if (store_.put_if(key_of(id), text, object.etag)) {
      return record;
    }
    object = require(id);
    if (object.contents == text) {
      return record;
    }
  }
  fail(ErrorCode::kUnavailable, "the store keeps refusing to change {}", store_.url_of(key_of(id)));
}

void Records::remove(const std::string& id) const {
  store_.remove(key_of(id));
}

ObjectStore::Object Records::require(const std::string& id) const {
  std::optional<ObjectStore::Object> object = store_.get(key_of(id));
  if (!object) {
    fail(ErrorCode::kSandboxNotFound, "the store has no {}", store_.url_of(key_of(id)));
  }
  return std::move(*object);
}

Record Records::parse(const std::string& id, const std::string& text) const {
  return parse_record(text, store_.url_of(key_of(id)));
}

}  // namespace hutch::cluster
