#include <algorithm>

#include "api/call.h"
#include "api/routes.h"
#include "base/timestamp.h"
#include "service/fleet/load.h"

namespace hutch::api {

namespace {

Json load_json(const Load& load) {
  return Json::Object{{"time", format_time(load.time)},
                      {"running", load.running},
                      {"cpuPercent", load.cpu_percent},
                      {"memoryUsed", load.memory},
                      {"costPerHour", load.dollars_per_hour}};
}

Json sandbox_load_json(const SandboxLoad& line) {
  return Json::Object{{"id", line.id},
                      {"name", line.name},
                      {"owner", line.tenant.name},
                      {"cpus", line.shape.cpus},
                      {"memory", line.shape.memory},
                      {"cpuPercent", line.load.cpu_percent},
                      {"memoryUsed", line.load.memory},
                      {"storedBytes", line.stored_bytes},
                      {"bytesSent", line.run.traffic_so_far.bytes_sent},
                      {"bytesReceived", line.run.traffic_so_far.bytes_received},
                      {"costPerHour", line.load.dollars_per_hour}};
}

void get_fleet_stats(Call& call) {
  const Input input = call.query({"owner", "sandbox", "limit", "history"});
  const std::optional<Tenant> owner = call.owner_in(input);
  const size_t limit = input.integer("limit", 0, kMaxPageSize).value_or(100);
  const std::optional<std::string>& keys_sandbox = call.key().limits.sandbox;
  std::optional<std::string> wanted = keys_sandbox;
  if (const std::optional<std::string> name = input.text("sandbox"); name && !wanted) {
    wanted = call.fleet().find(owner.value_or(call.tenant()), *name)->id();
  }

  Load total{.time = std::chrono::system_clock::now()};
  Json::Array busiest;
  for (const SandboxLoad& line : call.fleet().load().running(owner)) {
    if (keys_sandbox.value_or(line.id) == line.id) {
      total += line.load;
    }
    if (wanted.value_or(line.id) == line.id && busiest.size() < limit) {
      busiest.push_back(sandbox_load_json(line));
    }
  }
  Json stats = Json::Object{{"sandboxes", keys_sandbox ? 1 : call.fleet().count(owner)},
                            {"now", load_json(total)},
                            {"busiest", std::move(busiest)}};
  if (input.flag("history").value_or(false) && !keys_sandbox) {
    Json::Array history;
    std::ranges::transform(call.fleet().load().history(owner), std::back_inserter(history),
                           load_json);
    stats.set("history", std::move(history));
  }
  call.reply(stats);
}

}  // namespace

Routes stats_routes() {
  return {{"GET", "/v1/stats", get_fleet_stats, Access::kScoped}};
}

}  // namespace hutch::api
