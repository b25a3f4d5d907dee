#include "api/e2b/call.h"
#include "api/e2b/create_request.h"
#include "api/e2b/errors.h"
#include "api/e2b/front_end.h"
#include "api/e2b/routes.h"
#include "api/e2b/template_guest.h"
#include "api/e2b/tokens.h"
#include "base/fail.h"
#include "hutch/files.h"

// The calls that start, pause and end sandboxes.

namespace hutch::api::e2b {
namespace {

// What a client needs to reach the inside of a sandbox.
Json connection_json(const Call& call, const SandboxInfo& info) {
  const SandboxView view(info);
  const auto token = [&](Purpose purpose) {
    return make_token(call.fleet().keys(), call.key_id(), purpose, view.id());
  };
  return Json::Object{{"sandboxID", view.id()},
                      {"templateID", view.label(kTemplateLabel)},
                      {"alias", view.label(kTemplateLabel)},
                      {"clientID", "hutch"},
                      {"envdVersion", kEnvdVersion},
                      {"envdAccessToken", token(Purpose::kAccess)},
                      {"trafficAccessToken", token(Purpose::kTraffic)},
                      {"domain", call.front_end().options().site.authority()},
                      {"cpuCount", info.shape.cpus},
                      {"memoryMB", info.shape.memory / kMiB}};
}

// Many clients may ask for a template while one of them is building it.
Template await_template(Call& call, const TemplateName& name) {
  const Templates templates(call.fleet(), call.tenant());
  try {
    return templates.find(name);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kNotFound) {
      throw;
    }
  }
  call.front_end().builds().wait_for(call.tenant(), name.name, call.stop_token());
  return templates.find(name);
}

// Making an image or its template can outlast an SDK's patience, so that goes on for the next call.
std::shared_ptr<ManagedSandbox> start_sandbox(Call& call, const CreateRequest& request,
                                              const Template& origin) {
  std::shared_ptr<ManagedSandbox> managed =
      call.fleet().create(call.tenant(), request, call.service().cleanup_stop_token());
  try {
    if (request.cold_boot) {
      TemplateGuest(
          managed->sandbox(), origin.settings, [](std::string_view) {}, call.stop_token())
          .start();
    }
    // Only a client that has a key for its request can learn the id later.
    if (call.stop_token().stop_requested() && !request.labels.contains(kIdempotencyLabel)) {
      fail(ErrorCode::kCancelled, "the client has gone");
    }
  } catch (const Error&) {
    managed->stop();
    throw;
  }
  return managed;
}

void create_sandbox(Call& call) {
  const Input input = call.any_body();
  const Template origin =
      await_template(call, TemplateName::parse(input.required_text("templateID")));
  CreateRequest request = read_create_request(input, origin);
  const std::string key(call.header("Idempotency-Key"));
  const NameLocks::Lock lock(call.front_end().create_locks(), call.tenant(),
                             key.empty() ? std::nullopt : std::optional(key));
  if (!key.empty()) {
    request.labels[kIdempotencyLabel] = key;
    const auto is_original = [&](const SandboxInfo& info) {
      return info.record.tenant == call.tenant() && !info.record.forked_from;
    };
    const SandboxPage earlier = call.fleet().list(
        call.tenant(), {.labels = {{kIdempotencyLabel, key}}, .filter = is_original});
    if (!earlier.sandboxes.empty()) {
      call.reply(connection_json(call, earlier.sandboxes.front()), 201);
      return;
    }
  }
  call.reply(connection_json(call, start_sandbox(call, request, origin)->info()), 201);
}

void connect_to_sandbox(Call& call) {
  const Input input = call.any_body();
  const SandboxView view = call.find_sandbox();
  const Shape& shape = view.info().shape;
  if (read_size(input).over(shape) != shape) {
    input.refuse("cpuCount", "and 'memoryMB' cannot change at a resume on Hutch");
  }
  // The lease comes first, or the wake would give the sandbox its own. It is never shortened.
  call.managed().take_lease(read_timeout(input));
  if (view.is_paused()) {
    const bool boots = input.flag("memory") == false || view.boots_at_resume();
    try {
      call.managed().wake(boots ? WakeMode::kCold : WakeMode::kResume, call.stop_token());
    } catch (const Error&) {
      // The end of that lease would delete a sandbox that was to be kept.
      if (!view.info().lease && SandboxView(call.managed().info()).is_paused()) {
        call.managed().update({.lease = std::make_optional<std::optional<std::chrono::seconds>>()});
      }
      throw;
    }
  }
  call.reply(connection_json(call, view.info()), view.is_paused() ? 201 : 200);
}

void kill_sandbox(Call& call) {
  call.find_sandbox();
  call.managed().stop();
  call.reply_empty();
}

void set_timeout(Call& call) {
  const std::chrono::seconds timeout = read_timeout(call.any_body());
  if (call.find_sandbox().is_paused()) {
    fail(ErrorCode::kSandboxNotFound, "the sandbox is paused, and has no timeout until a connect");
  }
  call.managed().update({.lease = timeout});
  call.reply_empty();
}

void set_retention(Call& call) {
  UpdateRequest update;
  update.policy.set(&Policy::keep, read_retention(call.any_body()));
  call.find_sandbox();
  call.managed().update(update);
  call.reply_empty();
}

void pause_sandbox(Call& call) {
  const Input input = call.any_body();
  const SandboxView view = call.find_sandbox();
  if (view.is_paused()) {
    const auto [head, body] = plain_error(409, "the sandbox is paused already");
    call.exchange().respond(head, body);
    return;
  }
  if (input.flag("requireHealthyGuest") == true) {
    call.sandbox().files().stat("/", GuestFiles::Links::kFollow, call.stop_token());
  }
  if (const bool boots = input.flag("memory") == false;
      boots == view.label(kBootAfterPauseLabel).empty()) {
    call.managed().update(
        {.labels = {{kBootAfterPauseLabel, boots ? std::optional("true") : std::nullopt}}});
  }
  call.managed().pause();
  call.reply_empty();
}

void fork_sandbox(Call& call) {
  const Input input = call.any_body();
  const ForkRequest request{
      .count = static_cast<uint32_t>(input.integer("count", 1, kMaxForks).value_or(1)),
      .lease = read_timeout(input)};
  call.find_sandbox();
  Json::Array results;
  for (const auto& copy : call.fork(request)) {
    results.emplace_back(Json::Object{{"sandbox", connection_json(call, copy->info())}});
  }
  call.reply(results, 201);
}

}  // namespace

Routes lifecycle_routes() {
  return {
      {"POST", "/v2/sandboxes", create_sandbox},
      {"POST", "/sandboxes", create_sandbox},
      {"POST", "/v2/sandboxes/{id}/connect", connect_to_sandbox},
      {"POST", "/sandboxes/{id}/connect", connect_to_sandbox},
      {"DELETE", "/sandboxes/{id}", kill_sandbox, Access::kCaller, kUrgent},
      {"POST", "/sandboxes/{id}/timeout", set_timeout, Access::kCaller, kUrgent},
      {"PUT", "/sandboxes/{id}/paused-retention", set_retention},
      {"POST", "/sandboxes/{id}/pause", pause_sandbox},
      {"POST", "/sandboxes/{id}/fork", fork_sandbox},
  };
}

}  // namespace hutch::api::e2b
