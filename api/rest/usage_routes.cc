#include "api/call.h"
#include "api/routes.h"

namespace hutch::api {

namespace {

Rates read_rates(const Input& input, const Rates& configured) {
  const auto rate = [&](std::string_view name, double otherwise) {
    return input.number(name, 0, kMaxRate).value_or(otherwise);
  };
  return {
      .vcpu_hour = rate("vcpuHour", configured.vcpu_hour),
      .memory_gib_hour = rate("memoryGibHour", configured.memory_gib_hour),
      .storage_gib_month = rate("storageGibMonth", configured.storage_gib_month),
  };
}

Json usage_json(const Usage& usage, const Rates& rates) {
  const Cost cost = price(usage, rates);
  return Json::Object{
      {"runs", usage.runs},
      {"runningSeconds", usage.running_seconds},
      {"cpuSeconds", usage.cpu_seconds},
      {"billedCpuSeconds", usage.billed_cpu_seconds},
      {"memoryGibSeconds", usage.memory_gib_seconds},
      {"storageGibSeconds", usage.storage_gib_seconds},
      {"storedBytes", usage.stored_bytes},
      {"bytesSent", usage.bytes_sent},
      {"bytesReceived", usage.bytes_received},
      {"cost", Json::Object{{"cpu", cost.cpu},
                            {"memory", cost.memory},
                            {"storage", cost.storage},
                            {"total", cost.total()}}},
  };
}

void get_usage(Call& call) {
  const Input input =
      call.query({"sandbox", "owner", "since", "vcpuHour", "memoryGibHour", "storageGibMonth"});
  UsageQuery query{.sandbox = input.text("sandbox"), .since = input.time("since").value_or(Time())};
  if (input.has("owner")) {
    query.tenant = Tenant{input.required_text("owner")};
  }
  const UsageReport report = call.fleet().usage(call.tenant(), query);
  const Rates rates = read_rates(input, report.rates);

  Json::Array sandboxes;
  for (const SandboxUsage& sandbox : report.sandboxes) {
    Json line = usage_json(sandbox.usage, rates);
    line.set("id", sandbox.id);
    line.set("name", sandbox.name);
    sandboxes.push_back(std::move(line));
  }
  call.reply(Json::Object{
      {"rates", Json::Object{{"vcpuHour", rates.vcpu_hour},
                             {"memoryGibHour", rates.memory_gib_hour},
                             {"storageGibMonth", rates.storage_gib_month}}},
      {"total", usage_json(report.total, rates)},
      {"sandboxes", std::move(sandboxes)},
  });
}

void get_metrics(Call& call) {
  call.exchange().respond({200, {{"Content-Type", "text/plain; version=0.0.4; charset=utf-8"}}},
                          call.fleet().metrics());
}

}  // namespace

Routes usage_routes() {
  return {
      {"GET", "/v1/usage", get_usage},
      {"GET", "/metrics", get_metrics, Access::kAdministrator},
  };
}

}  // namespace hutch::api
