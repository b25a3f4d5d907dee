#include "api/rest/sandbox_json.h"

#include "api/format.h"
#include "api/rest/network_json.h"
#include "api/rest/process_json.h"
#include "base/timestamp.h"
#include "service/fleet/policy.h"
#include "service/fleet/spares.h"

namespace hutch::api {

namespace {

std::vector<MountRequest> read_mounts(const Input& input) {
  std::vector<MountRequest> mounts;
  for (const Input& mount : input.objects("volumes", {"volume", "path", "readOnly"})) {
    mounts.push_back({
        .volume = mount.required_text("volume"),
        .path = mount.required_text("path"),
        .read_only = mount.flag("readOnly").value_or(false),
    });
  }
  return mounts;
}

// How each type of policy field is read from an input that has it, and is written.

std::chrono::seconds read_policy_value(const Input& input,
                                       const PolicyField<std::chrono::seconds>& field) {
  return read_whole_seconds(input, field.json_name).value();
}

Json policy_value_json(std::chrono::seconds time) {
  return time.count();
}

std::optional<std::chrono::days> read_policy_value(
    const Input& input, const PolicyField<std::optional<std::chrono::days>>& field) {
  if (input.is_none(field.json_name)) {
    return std::nullopt;
  }
  return std::chrono::days(input.integer(field.json_name, 1, field.max).value());
}

Json policy_value_json(const std::optional<std::chrono::days>& days) {
  return days ? Json(days->count()) : Json();
}

std::optional<double> read_policy_value(const Input& input,
                                        const PolicyField<std::optional<double>>& field) {
  if (input.is_none(field.json_name)) {
    return std::nullopt;
  }
  return input.number(field.json_name, 0, static_cast<double>(field.max));
}

Json policy_value_json(const std::optional<double>& number) {
  return number;
}

bool read_policy_value(const Input& input, const PolicyField<bool>& field) {
  return input.flag(field.json_name).value();
}

Json policy_value_json(bool flag) {
  return flag;
}

PolicyChange read_policy_change(const Input& input) {
  PolicyChange change;
  for_each_policy_field([&](const auto& field) {
    if (input.has(field.json_name)) {
      change.set(field.member, read_policy_value(input, field));
    }
  });
  return change;
}

FieldNames with_policy_fields(FieldNames names) {
  for_each_policy_field([&](const auto& field) { names.push_back(field.json_name); });
  return names;
}

std::optional<network::Settings> read_new_network(const Input& input) {
  const std::optional<Input> given = input.object("network", network_fields());
  if (input.flag("unplugged").value_or(false)) {
    if (given) {
      input.refuse("network", "cannot be given for a sandbox that is unplugged");
    }
    return std::nullopt;
  }
  network::Settings settings;
  if (given) {
    read_network(*given, settings);
  }
  return settings;
}

Json mounts_json(const std::vector<MountInfo>& mounts) {
  Json::Array items;
  for (const MountInfo& mount : mounts) {
    items.emplace_back(Json::Object{{"id", mount.volume_id},
                                    {"name", mount.volume_name},
                                    {"path", mount.path},
                                    {"readOnly", mount.read_only}});
  }
  return items;
}

}  // namespace

const FieldNames& create_fields() {
  static const FieldNames kFields =
      with_policy_fields({"name", "getOrCreate", "cpus", "memory", "disk", "image", "env", "labels",
                          "leaseSeconds", "snapshot", "volumes", "coldBoot", "network", "unplugged",
                          "spares", "user", "entrypoint", "pull"});
  return kFields;
}

std::optional<std::chrono::seconds> read_whole_seconds(const Input& input, std::string_view name) {
  const std::optional<std::chrono::milliseconds> time = input.seconds(name);
  return time ? std::optional(std::chrono::ceil<std::chrono::seconds>(*time)) : std::nullopt;
}

ShapeRequest read_shape(const Input& input) {
  return {
      .cpus = input.integer("cpus", 1, kMaxCpus),
      .memory = input.size("memory"),
      .disk = input.size("disk"),
      .image = input.text("image"),
  };
}

CreateRequest read_create_request(const Input& input) {
  CreateRequest request;
  request.name = input.text("name");
  request.shape = read_shape(input);
  request.environment = read_environment(input, "env");
  request.labels = input.text_map("labels");
  if (!request.name) {
    request.policy.keep = kKeepUnnamed;
  }
  read_policy_change(input).apply_to(request.policy);
  request.snapshot = input.text("snapshot");
  request.volumes = read_mounts(input);
  request.lease = read_whole_seconds(input, "leaseSeconds");
  request.cold_boot = input.flag("coldBoot").value_or(false);
  request.spares = input.integer("spares", 0, kMaxSpares).value_or(0);
  request.user = input.text("user").value_or("");
  request.entrypoint = input.flag("entrypoint").value_or(false);
  request.pulls = input.flag("pull").value_or(true);
  request.network = read_new_network(input);
  const std::optional<Input> network = input.object("network", network_fields());
  request.replaces_snapshot_network = network && network->has("mode");
  return request;
}

const FieldNames& update_fields() {
  static const FieldNames kFields = with_policy_fields({"labels", "removeLabels", "leaseSeconds"});
  return kFields;
}

UpdateRequest read_update_request(const Input& input) {
  UpdateRequest request;
  for (const std::string& key : input.texts("removeLabels")) {
    request.labels[key] = std::nullopt;
  }
  for (const auto& [key, value] : input.text_map("labels")) {
    request.labels[key] = value;
  }
  request.policy = read_policy_change(input);
  if (const auto term = read_whole_seconds(input, "leaseSeconds")) {
    request.lease.emplace(term->count() > 0 ? term : std::nullopt);
  }
  return request;
}

Json lease_json(const LeaseInfo& lease) {
  return Json::Object{{"seconds", lease.term.count()}, {"endsAt", format_time(lease.ends)}};
}

Json sandbox_json(const SandboxInfo& info) {
  const SandboxRecord& record = info.record;
  const bool is_paused = info.status.state == SandboxState::kPaused;
  Json::Object members{
      {"id", record.id},
      {"name", record.name},
      {"owner", record.tenant.name},
      {"state", state_name(info.status.state)},
      {"reason", text_or_null(info.status.reason)},
      {"pauseReason", is_paused ? Json(pause_reason_name(record.pause_reason)) : Json()},
      {"cpus", info.shape.cpus},
      {"memory", info.shape.memory},
      {"disk", info.shape.disk},
      {"image", info.shape.image},
      {"labels", record.labels},
      {"keptUntil", info.kept_until ? Json(format_time(*info.kept_until)) : Json()},
      {"lease", info.lease ? lease_json(*info.lease) : Json()},
      {"volumes", mounts_json(info.volumes)},
      {"forkedFrom", record.forked_from},
      {"storedBytes", info.status.stored_bytes},
      {"lastSnapshotBytes", info.status.last_snapshot_bytes},
      {"createdAt", format_time(record.created)},
      {"node", text_or_null(info.status.node)},
      {"lastLoss", text_or_null(info.status.loss)},
  };
  for_each_policy_field([&](const auto& field) {
    members.push_back(
        {std::string(field.json_name), policy_value_json(record.policy.*field.member)});
  });
  return members;
}

}  // namespace hutch::api
