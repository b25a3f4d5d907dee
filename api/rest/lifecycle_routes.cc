#include "api/call.h"
#include "api/rest/sandbox_json.h"
#include "api/routes.h"
#include "service/fleet/snapshots.h"

namespace hutch::api {

namespace {

void update_sandbox(Call& call) {
  call.managed().update(read_update_request(call.body(update_fields())));
  call.reply(sandbox_json(call.managed().info()));
}

void pause_sandbox(Call& call) {
  call.body({});
  call.require_tenant_if_lease_is_strict();
  call.managed().pause();
  call.reply(sandbox_json(call.managed().info()));
}

void wake_sandbox(Call& call) {
  const Input input = call.body({"cold", "lastSave"});
  const bool cold = input.flag("cold").value_or(false);
  call.require_tenant_if_lease_is_strict();
  std::optional<std::string> kept;
  if (!input.flag("lastSave").value_or(false)) {
    call.managed().wake(cold ? WakeMode::kCold : WakeMode::kResume, call.stop_token());
  } else if (cold) {
    input.refuse("lastSave", "and 'cold' cannot both be given");
  } else {
    call.require_tenant("return it to its last save");
    kept = call.fleet().snapshots().wake_at_last_save(call.managed());
  }
  Json sandbox = sandbox_json(call.managed().info());
  if (kept) {
    sandbox.set("keptSnapshot", *kept);
  }
  call.reply(sandbox);
}

void fork_sandbox(Call& call) {
  const Input input = call.body({"count", "labels", "leaseSeconds"});
  const ForkRequest request{
      .count = static_cast<uint32_t>(input.integer("count", 1, kMaxForks).value_or(1)),
      .labels = input.text_map("labels"),
      .lease = read_whole_seconds(input, "leaseSeconds"),
  };
  call.keep_alive(201);
  Json::Array sandboxes;
  for (const std::shared_ptr<ManagedSandbox>& copy : call.fork(request)) {
    sandboxes.push_back(sandbox_json(copy->info()));
  }
  call.reply(Json::Object{{"sandboxes", std::move(sandboxes)}}, 201);
}

void resize_sandbox(Call& call) {
  const ShapeRequest shape = read_shape(call.body({"cpus", "memory", "disk"}));
  call.keep_alive();
  call.managed().resize(shape, call.stop_token());
  call.reply(sandbox_json(call.managed().info()));
}

void verify_sandbox(Call& call) {
  call.sandbox().verify();
  call.reply_empty();
}

}  // namespace

Routes lifecycle_routes() {
  return {
      {"PATCH", "/v1/sandboxes/{id}", update_sandbox, Access::kTenant},
      {"POST", "/v1/sandboxes/{id}/pause", pause_sandbox},
      {"POST", "/v1/sandboxes/{id}/wake", wake_sandbox},
      {"POST", "/v1/sandboxes/{id}/fork", fork_sandbox, Access::kTenant},
      {"POST", "/v1/sandboxes/{id}/resize", resize_sandbox, Access::kTenant},
      {"POST", "/v1/sandboxes/{id}/verify", verify_sandbox},
  };
}

}  // namespace hutch::api
