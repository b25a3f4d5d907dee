#include "service/cluster/records.h"

#include "http/json.h"
#include "tests/unit/catch.h"
#include "tests/unit/service/cluster/memory_store.h"

namespace hutch::cluster {
namespace {

struct OneRecord {
  OneRecord() { records.create("id", {.job = "job"}); }

  MemoryStore store;
  StoreConnection connection{store};
  const Records records{connection};
  const Records others{store};
};

TEST_CASE_METHOD(OneRecord, "a change that is overtaken is made again, and both changes stay") {
  connection.before_write = [&] { others.change("id", [](Record& it) { it.node = "theirs"; }); };
  records.change("id", [](Record& record) { record.loss += "ours"; });
  CHECK(records.read("id").node == "theirs");
  CHECK(records.read("id").loss == "ours");
}

TEST_CASE_METHOD(OneRecord, "a change gives up if it is always overtaken, even by equal records") {
  const auto overtaken = [&](Record& record) {
    record.job = "ours";
    others.change("id", [](Record&) {});
  };
  CHECK(error_of([&] { records.change("id", overtaken); }).code() == ErrorCode::kUnavailable);
  CHECK(records.read("id").job == "job");
}

TEST_CASE_METHOD(OneRecord, "a record with a time that would overflow is damaged") {
  const std::string field = GENERATE("saved", "renewed");
  const int64_t time = GENERATE(as<int64_t>(), INT64_MAX, INT64_MIN, 9'223'372'036'855);
  http::Json json = http::Json::parse(store.get("sandboxes/id").value().contents);
  json.set(field, time);
  store.put("sandboxes/id", json.dump());
  const Error error = error_of([&] { records.read("id"); });
  CHECK(error.code() == ErrorCode::kSnapshotDamaged);
  CHECK(mentions(error, "sandboxes/id"));
}

}  // namespace
}  // namespace hutch::cluster
