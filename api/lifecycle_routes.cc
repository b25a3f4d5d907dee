#include "api/call.h"
#include "api/routes.h"
#include "api/sandbox_json.h"
#include "sandbox/fleet/snapshots.h"

namespace hutch::api {

namespace {

void update(Call& call) {
  call.member().update(read_update_request(call.body(update_fields())));
  call.reply(sandbox_json(call.member().info()));
}

void pause(Call& call) {
  call.body({});
  call.member().pause();
  call.reply(sandbox_json(call.member().info()));
}

void wake(Call& call) {
  const Input input = call.body({"cold", "lastSave"});
  const bool cold = input.flag("cold").value_or(false);
  std::optional<std::string> kept;
  if (!input.flag("lastSave").value_or(false)) {
    call.sandbox().wake(cold ? WakeMode::kCold : WakeMode::kResume);
  } else if (cold) {
    input.refuse("lastSave", "and 'cold' cannot both be given");
  } else {
    kept = call.fleet().snapshots().wake_at_last_save(call.member());
  }
  Json sandbox = sandbox_json(call.member().info());
  if (kept) {
    sandbox.set("keptSnapshot", *kept);
  }
  call.reply(sandbox);
}

void fork(Call& call) {
  const Input input = call.body({"count", "labels", "leaseSeconds"});
  const ForkRequest request{
      .count = static_cast<uint32_t>(input.integer("count", 1, kMaxForks).value_or(1)),
      .labels = input.text_map("labels"),
      .lease = read_whole_seconds(input, "leaseSeconds"),
  };
  const auto copies = call.growing_fleet().fork(call.member(), request);
  // A client that gave up will never learn their ids.
  const bool is_abandoned = call.stop_token().stop_requested();
  Json::Array sandboxes;
  for (const std::shared_ptr<Member>& copy : copies) {
    if (is_abandoned) {
      copy->stop();
    }
    sandboxes.push_back(sandbox_json(copy->info()));
  }
  call.reply(Json::Object{{"sandboxes", std::move(sandboxes)}}, 201);
}

void verify(Call& call) {
  call.sandbox().verify();
  call.reply_empty();
}

}  // namespace

Routes lifecycle_routes() {
  return {
      {"PATCH", "/v1/sandboxes/{id}", update},       {"POST", "/v1/sandboxes/{id}/pause", pause},
      {"POST", "/v1/sandboxes/{id}/wake", wake},     {"POST", "/v1/sandboxes/{id}/fork", fork},
      {"POST", "/v1/sandboxes/{id}/verify", verify},
  };
}

}  // namespace hutch::api
