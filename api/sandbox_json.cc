#include "api/sandbox_json.h"

#include "api/format.h"
#include "api/process_json.h"

namespace hutch::api {

namespace {

Shape read_shape(const Input& input) {
  Shape shape;
  shape.cpus = input.integer("cpus", 1, kMaxCpus).value_or(shape.cpus);
  shape.memory = input.size("memory").value_or(shape.memory);
  shape.disk = input.size("disk").value_or(shape.disk);
  shape.image = input.text("image").value_or(shape.image);
  return shape;
}

}  // namespace

const FieldNames& create_fields() {
  static const FieldNames kFields{
      "name",   "getOrCreate",      "cpus",         "memory",   "disk", "image", "env",
      "labels", "idlePauseSeconds", "leaseSeconds", "coldBoot",
  };
  return kFields;
}

std::optional<std::chrono::seconds> read_whole_seconds(const Input& input, std::string_view name) {
  const std::optional<std::chrono::milliseconds> time = input.seconds(name);
  return time ? std::optional(std::chrono::ceil<std::chrono::seconds>(*time)) : std::nullopt;
}

CreateRequest read_create_request(const Input& input) {
  CreateRequest request;
  request.name = input.text("name");
  request.shape = read_shape(input);
  request.environment = read_environment(input, "env");
  request.labels = input.text_map("labels");
  request.policy.idle_pause =
      read_whole_seconds(input, "idlePauseSeconds").value_or(request.policy.idle_pause);
  request.lease = read_whole_seconds(input, "leaseSeconds");
  request.cold_boot = input.flag("coldBoot").value_or(false);
  return request;
}

Json lease_json(const Lease& lease) {
  return Json::Object{{"seconds", lease.term.count()}, {"endsAt", format_time(lease.ends)}};
}

Json sandbox_json(const SandboxInfo& info) {
  const SandboxRecord& record = info.record;
  return Json::Object{
      {"id", record.id},
      {"name", record.name},
      {"state", state_name(info.status.state)},
      {"reason", info.status.reason.empty() ? Json() : Json(info.status.reason)},
      {"cpus", info.shape.cpus},
      {"memory", info.shape.memory},
      {"disk", info.shape.disk},
      {"image", info.shape.image},
      {"labels", record.labels},
      {"idlePauseSeconds", record.policy.idle_pause.count()},
      {"lease", record.lease ? lease_json(*record.lease) : Json()},
      {"createdAt", format_time(record.created)},
  };
}

}  // namespace hutch::api
