#include "service/fleet/reports.h"

#include "base/fail.h"
#include "sandbox/labels.h"
#include "service/fleet/managed_sandbox.h"
#include "service/fleet/parts.h"

namespace hutch {
namespace {

SandboxUsage usage_of_sandbox(FleetParts& parts, ManagedSandbox& managed, Time since) {
  managed.meter();
  return {
      .id = managed.id(),
      .name = managed.record().name,
      .usage =
          parts.ledger.total({.item = managed.id(), .tenant = managed.tenant(), .since = since},
                             parts.clock.instant()),
  };
}

UsageReport report_sandbox(FleetParts& parts, const Tenant& caller, const std::string& name_or_id,
                           Ledger::Filter filter) {
  const std::shared_ptr<ManagedSandbox> managed =
      parts.registry.find(filter.tenant.value_or(caller), name_or_id);
  if (managed) {
    const SandboxUsage line = usage_of_sandbox(parts, *managed, filter.since);
    return {.rates = parts.rates, .total = line.usage, .sandboxes = {line}};
  }
  const Instant now = parts.clock.instant();
  if (name_or_id.empty() ||
      parts.ledger.total({.item = name_or_id, .tenant = filter.tenant}, now).runs == 0) {
    fail(ErrorCode::kSandboxNotFound,
         "there is no sandbox {}: give the id of one that has stopped, not its name",
         quote_name(name_or_id));
  }
  filter.item = name_or_id;
  return {.rates = parts.rates, .total = parts.ledger.total(filter, now)};
}

}  // namespace

UsageReport report_usage(FleetParts& parts, const Tenant& caller, const UsageQuery& query) {
  Ledger::Filter filter{.tenant = query.tenant, .since = query.since};
  if (!caller.is_administrator()) {
    if (query.tenant.value_or(caller) != caller) {
      fail(ErrorCode::kPermissionDenied, "only the administrator sees another tenant's usage");
    }
    filter.tenant = caller;
  }
  if (query.sandbox) {
    return report_sandbox(parts, caller, *query.sandbox, filter);
  }

  UsageReport report{.rates = parts.rates};
  for (const std::shared_ptr<ManagedSandbox>& managed : parts.registry.all(filter.tenant)) {
    report.sandboxes.push_back(usage_of_sandbox(parts, *managed, query.since));
  }
  parts.volumes.meter(filter.tenant.value_or(caller));
  report.total = parts.ledger.total(filter, parts.clock.instant());
  return report;
}

std::string report_metrics(FleetParts& parts) {
  const Registry::Census census = parts.registry.census();
  std::map<SandboxState, size_t> in_state{{SandboxState::kPaused, census.resting_paused},
                                          {SandboxState::kCrashed, census.resting_crashed}};
  uint64_t reserved_memory = 0;
  uint64_t private_memory = 0;
  for (const std::shared_ptr<ManagedSandbox>& managed : census.watched) {
    Sandbox& sandbox = managed->sandbox();
    const SandboxState state = sandbox.status().state;
    ++in_state[state];
    if (state == SandboxState::kRunning) {
      reserved_memory += sandbox.shape().memory;
      private_memory += sandbox.footprint().private_memory;
    }
  }

  MetricsText text;
  text.declare("hutch_sandboxes", "gauge", "Sandboxes in each state.");
  for (const auto state : {SandboxState::kRunning, SandboxState::kPaused, SandboxState::kCrashed}) {
    text.sample(static_cast<double>(in_state[state]),
                fmt::format(R"({{state="{}"}})", state_name(state)));
  }
  const auto gauge = [&](std::string_view name, std::string_view help, uint64_t value) {
    text.declare(name, "gauge", help);
    text.sample(static_cast<double>(value));
  };
  const auto counter = [&](std::string_view name, std::string_view help, double value) {
    text.declare(name, "counter", help);
    text.sample(value);
  };
  const Headroom headroom = parts.admission.headroom();
  const Usage usage = parts.ledger.grand_total();
  gauge("hutch_reserved_memory_bytes", "Memory that running sandboxes may use.", reserved_memory);
  gauge("hutch_private_memory_bytes", "Memory that running sandboxes do use.", private_memory);
  gauge("hutch_spare_sandboxes", "Sandboxes that are started ahead.", parts.spares.size());
  gauge("hutch_stored_bytes", "Held by sandboxes, snapshots and volumes.", usage.stored_bytes);
  gauge("hutch_host_available_memory_bytes", "Memory that the host has left.", headroom.memory);
  gauge("hutch_host_free_disk_bytes", "Disk that the host has left.", headroom.disk);
  gauge("hutch_claimed_descriptors", "Open files that tenants have claimed.",
        parts.home->impl().descriptors().held());
  counter("hutch_cpu_seconds_total", "CPU time used by sandboxes.", usage.cpu_seconds);
  counter("hutch_memory_gib_seconds_total", "Memory reserved by sandboxes while they ran.",
          usage.memory_gib_seconds);
  counter("hutch_sent_bytes_total", "Sent by sandboxes over their networks.",
          static_cast<double>(usage.bytes_sent));
  counter("hutch_received_bytes_total", "Received by sandboxes over their networks.",
          static_cast<double>(usage.bytes_received));
  parts.metrics.write(text);
  return text.text();
}

}  // namespace hutch
