#include "api/call.h"
#include "api/rest/sandbox_json.h"
#include "api/routes.h"
#include "base/timestamp.h"
#include "service/fleet/snapshots.h"

namespace hutch::api {

namespace {

Json snapshot_json(const SnapshotInfo& info) {
  const CatalogEntry& entry = info.entry;
  return Json::Object{
      {"id", entry.id},
      {"name", entry.name},
      {"owner", entry.tenant.name},
      {"sandboxId", entry.sandbox_id},
      {"storedBytes", info.stored_bytes},
      {"createdAt", format_time(entry.created)},
  };
}

void create_snapshot(Call& call) {
  const std::optional<std::string> name = call.body({"name"}).text("name");
  call.keep_alive(201);
  call.reply(snapshot_json(call.fleet().snapshots().create(call.managed(), name)), 201);
}

void roll_back_sandbox(Call& call) {
  const std::string snapshot = call.body({"snapshot"}).required_text("snapshot");
  call.fleet().snapshots().roll_back(call.tenant(), call.managed(), snapshot);
  call.reply(sandbox_json(call.managed().info()));
}

void list_snapshots(Call& call) {
  Json::Array snapshots;
  for (const SnapshotInfo& info : call.fleet().snapshots().list(call.tenant())) {
    snapshots.push_back(snapshot_json(info));
  }
  call.reply(Json::Object{{"snapshots", std::move(snapshots)}});
}

void get_snapshot(Call& call) {
  const Snapshots& snapshots = call.fleet().snapshots();
  call.reply(snapshot_json(snapshots.find(call.tenant(), call.parameter("snapshot"))));
}

void delete_snapshot(Call& call) {
  call.fleet().snapshots().remove(call.tenant(), call.parameter("snapshot"));
  call.reply_empty();
}

void verify_snapshot(Call& call) {
  call.fleet().snapshots().verify(call.tenant(), call.parameter("snapshot"));
  call.reply_empty();
}

}  // namespace

Routes snapshot_routes() {
  return {
      {"POST", "/v1/sandboxes/{id}/snapshots", create_snapshot, Access::kTenant},
      {"POST", "/v1/sandboxes/{id}/rollback", roll_back_sandbox, Access::kTenant},
      {"GET", "/v1/snapshots", list_snapshots},
      {"GET", "/v1/snapshots/{snapshot}", get_snapshot},
      {"DELETE", "/v1/snapshots/{snapshot}", delete_snapshot},
      {"POST", "/v1/snapshots/{snapshot}/verify", verify_snapshot},
  };
}

}  // namespace hutch::api
