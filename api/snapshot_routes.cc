#include "api/call.h"
#include "api/routes.h"
#include "api/sandbox_json.h"
#include "base/timestamp.h"
#include "sandbox/fleet/snapshots.h"

namespace hutch::api {

namespace {

Json snapshot_json(const SnapshotInfo& info) {
  const CatalogEntry& entry = info.entry;
  return Json::Object{
      {"id", entry.id},
      {"name", entry.name},
      {"owner", entry.owner.name},
      {"sandboxId", entry.sandbox_id},
      {"storedBytes", info.stored_bytes},
      {"createdAt", format_time(entry.created)},
  };
}

void create(Call& call) {
  const std::optional<std::string> name = call.body({"name"}).text("name");
  call.reply(snapshot_json(call.fleet().snapshots().create(call.member(), name)), 201);
}

void roll_back(Call& call) {
  const std::string snapshot = call.body({"snapshot"}).required_text("snapshot");
  call.fleet().snapshots().roll_back(call.owner(), call.member(), snapshot);
  call.reply(sandbox_json(call.member().info()));
}

void list(Call& call) {
  Json::Array snapshots;
  for (const SnapshotInfo& info : call.fleet().snapshots().list(call.owner())) {
    snapshots.push_back(snapshot_json(info));
  }
  call.reply(Json::Object{{"snapshots", std::move(snapshots)}});
}

void get(Call& call) {
  const Snapshots& snapshots = call.fleet().snapshots();
  call.reply(snapshot_json(snapshots.find(call.owner(), call.parameter("snapshot"))));
}

void remove(Call& call) {
  call.fleet().snapshots().remove(call.owner(), call.parameter("snapshot"));
  call.reply_empty();
}

void verify(Call& call) {
  call.fleet().snapshots().verify(call.owner(), call.parameter("snapshot"));
  call.reply_empty();
}

}  // namespace

Routes snapshot_routes() {
  return {
      {"POST", "/v1/sandboxes/{id}/snapshots", create},
      {"POST", "/v1/sandboxes/{id}/rollback", roll_back},
      {"GET", "/v1/snapshots", list},
      {"GET", "/v1/snapshots/{snapshot}", get},
      {"DELETE", "/v1/snapshots/{snapshot}", remove},
      {"POST", "/v1/snapshots/{snapshot}/verify", verify},
  };
}

}  // namespace hutch::api
