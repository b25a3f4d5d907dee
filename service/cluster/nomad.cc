#include "service/cluster/nomad.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "base/fail.h"
#include "base/text.h"
#include "service/cluster/cpu_class.h"

namespace hutch::cluster {
namespace {

using http::Json;

// By default Nomad refuses an address more than 100 (limits.http_max_conns_per_client), and other
// programs on this machine need some.
constexpr size_t kMaxNomadConnections = 16;

bool says_no_such_job(const WebResponse& response) {
  return response.status == 404 && trim(response.body) == "job not found";
}

// Nomad gives null for an empty list or map.
Json::Array items_of(const Json& list) {
  return list.is_null() ? Json::Array() : list.items();
}

Json::Object members_of(const Json& map) {
  return map.is_null() ? Json::Object() : map.members();
}

std::string text_of(const Json& text) {
  return text.is_null() ? "" : text.text();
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
  read("NOMAD_TLS_SERVER_NAME", options.tls_server_name);
  return options;
}

Nomad::Nomad(NomadOptions options)
    : options_(std::move(options)),
      client_({.url = options_.address,
               .max_connections = kMaxNomadConnections,
               .backoff = options_.backoff,
               .ca_file = options_.ca_file,
               .certificate_file = options_.certificate_file,
               .private_key_file = options_.private_key_file,
               .tls_name = options_.tls_server_name}) {
  check_template();
}

void Nomad::check_template() const {
  const std::string trial = "hutch-trial";
  Json job = fill_template(trial, "trial", {});
  if (job["ID"].dump() != Json(trial).dump()) {
    fail(ErrorCode::kInvalidArgument, "the Nomad job's template must have `id = var.job`");
  }
  // Unlike a registration, a validation takes its namespace from the job, and not from the query.
  if (!options_.name_space.empty()) {
    job.set("Namespace", options_.name_space);
  }
  const Json verdict = call("POST", {{"v1", "validate", "job"}}, Json::Object{{"Job", job}});
  if (const std::string error = text_of(verdict["Error"]); !error.empty()) {
    fail(ErrorCode::kInvalidArgument, "Nomad refuses the job's template: {}", escape(error));
  }
  // Nomad would hold the task to `memory`, and the kernel would kill a guest that used more.
  if (text_of(verdict["Warnings"]).find("memory_max value will be ignored") != std::string::npos) {
    fail(ErrorCode::kInvalidArgument,
         "the Nomad job's template has memory_max, which Nomad would ignore: run `nomad operator "
         "scheduler set-config -memory-oversubscription=true`, or reserve it all as `memory`");
  }
  log_warnings(verdict);
}

void Nomad::log_warnings(const Json& reply) const {
  const std::string warnings = text_of(reply["Warnings"]);
  const std::scoped_lock lock(mutex_);
  if (std::exchange(last_warnings_, warnings) != warnings && !warnings.empty()) {
    options_.log(LogLevel::kWarning, "nomad_warning", {{"detail", warnings}});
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
  // Safe to repeat: Nomad changes nothing for a job that it has already.
  log_warnings(call("POST", {{"v1", "jobs"}},
                    Json::Object{{"Job", fill_template(job, sandbox_id, manifest)}}));
}

void Nomad::stop(const std::string& job) const {
  // Not purged, so that its logs can be read until Nomad collects it.
  call("DELETE", {{"v1", "job", job}});
}

bool Nomad::wants(const std::string& job) const {
  const Json found = call("GET", {{"v1", "job", job}});
  return !found.is_null() && !found["Stop"].flag();
}

std::vector<std::string> Nomad::wanted_jobs(const std::string& prefix) const {
  // Nomad lists stopped jobs for hours, and there is one for each pause.
  const http::Query query{{"prefix", prefix}, {"filter", "Stop == false"}};
  std::vector<std::string> jobs;
  for (const Json& job : items_of(call("GET", {{"v1", "jobs"}, query}))) {
    if (!job["Stop"].flag() && job["ID"].text().starts_with(prefix)) {
      jobs.push_back(job["ID"].text());
    }
  }
  return jobs;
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
    response = client_.send(
        {.method = std::move(method),
         .target = http::format_target(target),
         .headers = {"Content-Type: application/json", "X-Nomad-Token: " + options_.token},
         .body = text},
        says_no_such_job);
  } catch (const Error& error) {
    fail(ErrorCode::kUnavailable, "cannot reach Nomad at {}: {}; check NOMAD_ADDR",
         options_.address, error.what());
  }
  if (says_no_such_job(response)) {
    return {};
  }
  if (!response.is_success()) {
    fail(ErrorCode::kUnavailable, "Nomad at {} answered {}", options_.address, response.describe());
  }
  return Json::parse(response.body);
}

}  // namespace hutch::cluster
