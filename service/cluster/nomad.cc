#include "service/cluster/nomad.h"

#include <algorithm>
#include <cstdlib>

#include "base/fail.h"
#include "base/text.h"
#include "service/cluster/cpu_class.h"
#include "service/cluster/web.h"

namespace hutch::cluster {
namespace {

using http::Json;

// Nomad gives null for an empty list or map.
Json::Array items_of(const Json& list) {
  return list.is_null() ? Json::Array() : list.items();
}

Json::Object members_of(const Json& map) {
  return map.is_null() ? Json::Object() : map.members();
}

// From an AllocationMetric.
std::string why_unplaced(const Json& metric) {
  std::vector<std::string> reasons{
      fmt::format("{} nodes were considered", metric["NodesEvaluated"].integer())};
  for (const auto& [resource, count] : members_of(metric["DimensionExhausted"])) {
    reasons.push_back(fmt::format("{} ran out of {}", count.integer(), resource));
  }
  for (const auto& [constraint, count] : members_of(metric["ConstraintFiltered"])) {
    reasons.push_back(fmt::format("{} did not meet {}", count.integer(), constraint));
  }
  return escape(join(reasons, "; "));
}

void require_no_failure(const Json& allocation) {
  for (const auto& [name, task] : members_of(allocation["TaskStates"])) {
    for (const Json& event : items_of(task["Events"])) {
      const std::string& type = event["Type"].text();
      if (type.ends_with("Failure") || (type == "Terminated" && event["ExitCode"].integer() != 0)) {
        fail(ErrorCode::kBootFailed,
             "its job failed on node {}: {}; see `nomad alloc logs -stderr {}`",
             escape(allocation["NodeName"].text()), escape(event["DisplayMessage"].text()),
             escape(allocation["ID"].text()));
      }
    }
  }
}

}  // namespace

NomadOptions NomadOptions::from_environment(std::string job_template) {
  NomadOptions options{.job_template = std::move(job_template)};
  const auto read = [](const char* name, std::string& value) {
    if (const char* const given = std::getenv(name); given != nullptr && !trim(given).empty()) {
      value = trim(given);
    }
  };
  read("NOMAD_ADDR", options.address);
  read("NOMAD_TOKEN", options.token);
  read("NOMAD_NAMESPACE", options.name_space);
  read("NOMAD_CACERT", options.ca_file);
  read("NOMAD_CLIENT_CERT", options.certificate_file);
  read("NOMAD_CLIENT_KEY", options.private_key_file);
  return options;
}

Nomad::Nomad(NomadOptions options) : options_(std::move(options)) {
  if (options_.address.ends_with('/')) {
    options_.address.pop_back();
  }
  const std::string trial = "hutch-trial";
  if (fill_template(trial, "trial", {})["ID"].dump() != Json(trial).dump()) {
    fail(ErrorCode::kInvalidArgument, "the Nomad job's template must have `id = var.job`");
  }
}

Json Nomad::fill_template(const std::string& job, const std::string& sandbox_id,
                          const Manifest& manifest) const {
  // Only the CPU class is text from the store, and cpu_class_pattern() checks it. The other values
  // are Hutch's own, and need no quoting.
  const std::string cpu_class = cpu_class_pattern(manifest.cpu_class);
  const std::string variables = fmt::format(
      "job = \"{}\"\nsandbox = \"{}\"\ncpus = {}\nmemory_mib = {}\ncpu_class = \"{}\"\n", job,
      sandbox_id, manifest.shape.cpus, manifest.shape.memory / kMiB, cpu_class);
  return call("POST", {{"v1", "jobs", "parse"}},
              Json::Object{{"JobHCL", options_.job_template}, {"Variables", variables}});
}

void Nomad::run(const std::string& job, const std::string& sandbox_id,
                const Manifest& manifest) const {
  call("POST", {{"v1", "jobs"}}, Json::Object{{"Job", fill_template(job, sandbox_id, manifest)}});
}

void Nomad::stop(const std::string& job) const {
  // Not purged, so that its logs can be read until Nomad collects it.
  call("DELETE", {{"v1", "job", job}});
}

bool Nomad::wants(const std::string& job) const {
  const Json found = call("GET", {{"v1", "job", job}});
  return !found.is_null() && !found["Stop"].flag();
}

void Nomad::require_progress(const std::string& job) const {
  const Json::Array allocations = items_of(call("GET", {{"v1", "job", job, "allocations"}}));
  std::ranges::for_each(allocations, require_no_failure);
  if (!allocations.empty()) {
    return;
  }
  for (const Json& evaluation : items_of(call("GET", {{"v1", "job", job, "evaluations"}}))) {
    for (const auto& [group, metric] : members_of(evaluation["FailedTGAllocs"])) {
      fail(ErrorCode::kHostFull, "Nomad has no node for it: {}", why_unplaced(metric));
    }
  }
}

Json Nomad::call(std::string method, http::Target target, const Json& body) const {
  if (!options_.name_space.empty()) {
    target.query.emplace_back("namespace", options_.name_space);
  }
  const std::string text = body.is_null() ? "" : body.dump();
  WebResponse response;
  try {
    response = send_request({
        .method = std::move(method),
        .url = options_.address + http::format_target(target),
        .headers = {"Content-Type: application/json", "X-Nomad-Token: " + options_.token},
        .body = text,
        .ca_file = options_.ca_file,
        .certificate_file = options_.certificate_file,
        .private_key_file = options_.private_key_file,
    });
  } catch (const Error& error) {
    fail(ErrorCode::kUnavailable, "cannot reach Nomad at {}: {}; check NOMAD_ADDR",
         options_.address, error.what());
  }
  if (response.status == 404) {
    return {};
  }
  if (!response.is_success()) {
    fail(ErrorCode::kUnavailable, "Nomad at {} answered {}", options_.address, response.describe());
  }
  return Json::parse(response.body);
}

}  // namespace hutch::cluster
