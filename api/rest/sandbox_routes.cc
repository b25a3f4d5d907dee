#include "api/call.h"
#include "api/rest/network_json.h"
#include "api/rest/sandbox_json.h"
#include "api/routes.h"
#include "base/fail.h"
#include "network/changes.h"

namespace hutch::api {

namespace {

std::optional<std::string_view> find_looser_field(Sandbox& sandbox, const Input& input) {
  if (!sandbox.has_network()) {
    return std::nullopt;
  }
  if (input.flag("unplugged").value_or(false)) {
    return "unplugged";
  }
  const std::optional<Input> given = input.object("network", network_fields());
  if (!given) {
    return std::nullopt;
  }
  const network::Settings present = sandbox.network().settings;
  network::Settings wanted = present;
  read_network(*given, wanted);
  return network::find_looser_field(present, wanted);
}

// Get-or-create leaves an existing sandbox's network settings alone, since the request's could undo
// a later, tighter change. But the caller's commands must not run with more access than it asked
// for, so a looser sandbox is refused.
void refuse_if_less_confined(Call& call, const std::string& name, const Input& input) try {
  if (const auto field =
          find_looser_field(call.fleet().find(call.tenant(), name)->sandbox(), input)) {
    fail(ErrorCode::kConflict,
         "there is a sandbox named {0} already, which is less confined than this request's '{1}' "
         "asks: change it with `hutch network {0}`, stop it, or leave that setting out",
         name, *field);
  }
} catch (const Error& error) {
  if (error.code() != ErrorCode::kSandboxNotFound && error.code() != ErrorCode::kSandboxStopped) {
    throw;
  }
}

void get_or_create(Call& call, const Input& input, const CreateRequest& request) {
  const std::string name = input.required_text("name");
  // Checked first, because get_or_create() puts the request's lease on the sandbox, and a refused
  // request must not leave a lease that would later end it.
  refuse_if_less_confined(call, name, input);
  const Fleet::GetOrCreateResult result =
      call.service().options().single_sandbox
          ? Fleet::GetOrCreateResult{call.fleet().find(call.tenant(), name)}
          : call.fleet().get_or_create(call.tenant(), request, call.stop_token());
  if (!result.created) {
    // Another request may have created the sandbox since the first check.
    refuse_if_less_confined(call, name, input);
  }
  call.reply(sandbox_json(result.managed->info()), result.created ? 201 : 200);
}

void create_sandbox(Call& call) {
  const Input input = call.body(create_fields());
  const CreateRequest request = read_create_request(input);
  call.keep_alive(201);
  if (input.flag("getOrCreate").value_or(false)) {
    get_or_create(call, input, request);
    return;
  }
  const std::shared_ptr<ManagedSandbox> managed =
      call.fleet_to_add_to().create(call.tenant(), request, call.stop_token());
  // A client that has disconnected will never learn the id, and has no name to find the sandbox by.
  if (call.stop_token().stop_requested() && !request.name) {
    managed->stop();
  }
  call.reply(sandbox_json(managed->info()), 201);
}

ListQuery read_list_query(const Input& input) {
  ListQuery query;
  for (const std::string& label : input.texts("label")) {
    const size_t equals = label.find('=');
    if (equals == std::string::npos) {
      input.refuse("label", "must be KEY=VALUE");
    }
    if (!query.labels.emplace(label.substr(0, equals), label.substr(equals + 1)).second) {
      input.refuse("label", "has the same key twice");
    }
  }
  const auto state = input.choice("state", {"running", "paused", "crashed"});
  for (const auto known : {SandboxState::kRunning, SandboxState::kPaused, SandboxState::kCrashed}) {
    if (state == state_name(known)) {
      query.state = known;
    }
  }
  query.limit = input.integer("limit", 1, kMaxPageSize).value_or(query.limit);
  query.cursor = input.text("cursor");
  query.is_newest_first = input.choice("order", {"oldest", "newest"}) == "newest";
  return query;
}

void list_sandboxes(Call& call) {
  const Input input = call.query({"label", "state", "owner", "limit", "cursor", "order"});
  ListQuery query = read_list_query(input);
  query.tenant = call.owner_in(input);
  if (const std::optional<std::string>& only = call.key().limits.sandbox) {
    query.filter = [&](const SandboxInfo& info) { return info.record.id == only; };
  }
  const SandboxPage page = call.fleet().list(call.tenant(), query);
  Json::Array sandboxes;
  for (const SandboxInfo& info : page.sandboxes) {
    sandboxes.push_back(sandbox_json(info));
  }
  call.reply(Json::Object{{"sandboxes", std::move(sandboxes)}, {"nextCursor", page.next_cursor}});
}

void get_sandbox(Call& call) {
  call.reply(sandbox_json(call.managed().info()));
}

void stop_sandbox(Call& call) {
  call.managed().stop();
  call.reply_empty();
}

void extend_lease(Call& call) {
  const auto term = read_whole_seconds(call.body({"seconds"}), "seconds");
  call.require_tenant_if_lease_is_strict();
  call.reply(lease_json(call.managed().extend_lease(term)));
}

void get_stats(Call& call) {
  const GuestStats stats = call.sandbox().stats(call.stop_token());
  call.reply(Json::Object{{"cpuPercent", stats.cpu_percent},
                          {"memoryUsed", stats.memory_used},
                          {"memoryCached", stats.memory_cached},
                          {"memoryTotal", stats.memory_total},
                          {"diskUsed", stats.disk_used},
                          {"diskTotal", stats.disk_total}});
}

void get_logs(Call& call) {
  const std::string text = call.managed().sandbox().console_log(call.stop_token());
  call.begin("text/plain").finish(text);
}

void get_footprint(Call& call) {
  const SandboxFootprint footprint = call.sandbox().footprint();
  const auto seconds = [](std::chrono::duration<double> time) { return time.count(); };
  const Json::Object start{{"launch", seconds(footprint.start.launch)},
                           {"restore", seconds(footprint.start.restore)},
                           {"prepare", seconds(footprint.start.prepare)}};
  call.reply(Json::Object{{"monitorPid", footprint.monitor_pid},
                          {"privateMemory", footprint.private_memory},
                          {"pageFaults", footprint.page_faults},
                          {"startSeconds", start}});
}

}  // namespace

Routes sandbox_routes() {
  return {
      {"POST", "/v1/sandboxes", create_sandbox},
      {"GET", "/v1/sandboxes", list_sandboxes, Access::kScoped},
      {"GET", "/v1/sandboxes/{id}", get_sandbox},
      {"DELETE", "/v1/sandboxes/{id}", stop_sandbox, Access::kCaller, kUrgent},
      {"POST", "/v1/sandboxes/{id}/lease", extend_lease, Access::kCaller, kUrgent},
      {"GET", "/v1/sandboxes/{id}/stats", get_stats},
      {"GET", "/v1/sandboxes/{id}/logs", get_logs},
      {"GET", "/v1/sandboxes/{id}/footprint", get_footprint, Access::kAdministrator},
  };
}

}  // namespace hutch::api
