#include "api/call.h"
#include "api/routes.h"
#include "api/sandbox_json.h"

namespace hutch::api {

namespace {

void get_or_create(Call& call, const Input& input, const CreateRequest& request) {
  const std::string name = input.required_text("name");
  const Fleet::Obtained obtained = call.service().options().single_sandbox
                                       ? Fleet::Obtained{call.fleet().find(call.owner(), name)}
                                       : call.fleet().get_or_create(call.owner(), request);
  call.reply(sandbox_json(obtained.member->info()), obtained.created ? 201 : 200);
}

void create(Call& call) {
  const Input input = call.body(create_fields());
  const CreateRequest request = read_create_request(input);
  if (input.flag("getOrCreate").value_or(false)) {
    get_or_create(call, input, request);
    return;
  }
  const std::shared_ptr<Member> member = call.growing_fleet().create(call.owner(), request);
  // A client that gave up will never learn the id, which is all that an unnamed sandbox goes by.
  if (call.stop_token().stop_requested() && !request.name) {
    member->stop();
  }
  call.reply(sandbox_json(member->info()), 201);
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
  return query;
}

void list(Call& call) {
  const ListQuery query = read_list_query(call.query({"label", "state", "limit", "cursor"}));
  const SandboxPage page = call.fleet().list(call.owner(), query);
  Json::Array sandboxes;
  for (const SandboxInfo& info : page.sandboxes) {
    sandboxes.push_back(sandbox_json(info));
  }
  call.reply(Json::Object{{"sandboxes", std::move(sandboxes)}, {"nextCursor", page.next_cursor}});
}

void get(Call& call) {
  call.reply(sandbox_json(call.member().info()));
}

void stop(Call& call) {
  call.member().stop();
  call.reply_empty();
}

void extend_lease(Call& call) {
  const auto term = read_whole_seconds(call.body({"seconds"}), "seconds");
  call.reply(lease_json(call.member().extend_lease(term)));
}

void footprint(Call& call) {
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
      {"POST", "/v1/sandboxes", create},
      {"GET", "/v1/sandboxes", list},
      {"GET", "/v1/sandboxes/{id}", get},
      {"DELETE", "/v1/sandboxes/{id}", stop},
      {"POST", "/v1/sandboxes/{id}/lease", extend_lease},
      {"GET", "/v1/sandboxes/{id}/footprint", footprint, Access::kAdministrator},
  };
}

}  // namespace hutch::api
