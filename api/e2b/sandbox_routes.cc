#include <algorithm>

#include "api/e2b/call.h"
#include "api/e2b/egress.h"
#include "api/e2b/front_end.h"
#include "api/e2b/routes.h"
#include "api/e2b/templates.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "network/changes.h"

// The calls that look at sandboxes, and that change their network.

namespace hutch::api::e2b {
namespace {

// The SDKs escape each key and value, and then make a query of them, which is itself a parameter.
Labels read_metadata_filter(const Input& query) {
  Labels labels{kMarkerLabel};
  for (const auto& [key, value] :
       http::parse_target("/?" + query.text("metadata").value_or("")).query) {
    labels.emplace(http::percent_decode(key), http::percent_decode(value));
  }
  return labels;
}

void list_sandboxes(Call& call) {
  const Input input = call.any_query();
  const std::string states = join(input.texts("state"), ",");
  const std::optional<std::string> started_after = input.text("startedAfter");
  const Time earliest = started_after ? parse_time(*started_after) : Time::min();
  ListQuery query{
      .labels = read_metadata_filter(input),
      .limit = static_cast<size_t>(input.integer("limit", 1, kMaxPageSize).value_or(100)),
      .cursor = input.text("nextToken"),
      .is_newest_first = input.choice("order", {"asc", "desc"}) != "asc"};
  if (input.has("template")) {
    query.labels[kTemplateLabel] = TemplateName::parse(input.required_text("template")).name;
  }
  query.filter = [&](const SandboxInfo& info) {
    const char* const state = SandboxView(info).is_paused() ? "paused" : "running";
    return info.record.tenant == call.tenant() && info.record.created >= earliest &&
           (states.empty() || states.find(state) != states.npos);
  };
  const SandboxPage page = call.fleet().list(call.tenant(), query);
  Json::Array sandboxes;
  for (const SandboxInfo& info : page.sandboxes) {
    sandboxes.push_back(SandboxView(info).json());
  }
  call.reply(
      sandboxes, 200,
      page.next_cursor ? http::Headers{{"X-Next-Token", *page.next_cursor}} : http::Headers());
}

void get_sandbox(Call& call) {
  const SandboxView view = call.find_sandbox();
  const Policy& policy = view.info().record.policy;
  const network::Settings settings = call.managed().sandbox().network().settings;
  const EgressRules rules = egress_of(settings);
  Json network = Json::Object{{"allowOut", rules.allow},
                              {"denyOut", rules.deny},
                              {"allowPublicTraffic", view.has_public_ports()}};
  if (const std::string mask = view.label(kHostMaskLabel); !mask.empty()) {
    network.set("maskRequestHost", mask);
  }
  Json detail = view.json();
  detail.set("network", std::move(network));
  detail.set("allowInternetAccess", settings.mode != network::Mode::kNone);
  detail.set("domain", call.front_end().options().site.authority());
  detail.set("lifecycle", Json::Object{{"onTimeout", policy.pauses_at_lease_end ? "pause" : "kill"},
                                       {"autoResume", policy.auto_wake}});
  call.reply(detail);
}

// Hutch keeps no history, so there is one sample, of now.
void get_metrics(Call& call) {
  // A client's `end` is usually the time at which it asked, by its own clock.
  constexpr int64_t kSlackSeconds = 5;
  const Input query = call.any_query();
  const SandboxInfo info = call.find_sandbox().info();
  const Time now = std::chrono::system_clock::now();
  const int64_t seconds = now.time_since_epoch() / std::chrono::seconds(1);
  Json::Array samples;
  if (info.status.state == SandboxState::kRunning &&
      query.integer("start", 0, INT64_MAX).value_or(0) <= seconds &&
      query.integer("end", 0, INT64_MAX).value_or(seconds) >= seconds - kSlackSeconds) {
    const GuestStats stats = call.sandbox().stats(call.stop_token());
    samples.emplace_back(Json::Object{{"timestamp", format_time(now)},
                                      {"timestampUnix", seconds},
                                      {"cpuCount", info.shape.cpus},
                                      {"cpuUsedPct", stats.cpu_percent},
                                      {"memUsed", stats.memory_used},
                                      {"memTotal", stats.memory_total},
                                      {"memCache", stats.memory_cached},
                                      {"diskUsed", stats.disk_used},
                                      {"diskTotal", stats.disk_total}});
  }
  call.reply(samples);
}

void replace_network(Call& call) {
  const Input input = call.body(
      {"allowOut", "denyOut", "allow_internet_access", "rules", "egressProxy", "dnsServers"});
  const EgressRules rules = read_egress(input);
  const bool allows_internet = input.flag("allow_internet_access") != false;
  call.find_sandbox();
  call.managed().change_network([&](network::Settings& settings) {
    apply_egress(rules, allows_internet, settings);
    network::drop_unused_grants(settings);
  });
  call.reply_empty();
}

}  // namespace

Routes sandbox_routes() {
  return {
      {"GET", "/v2/sandboxes", list_sandboxes},
      {"GET", "/sandboxes/{id}", get_sandbox},
      {"GET", "/sandboxes/{id}/metrics", get_metrics},
      {"PUT", "/sandboxes/{id}/network", replace_network},
  };
}

}  // namespace hutch::api::e2b
