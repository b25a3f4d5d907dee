#include "cli/cluster_flags.h"

#include <fcntl.h>

#include "api/input.h"
#include "base/fail.h"
#include "base/text.h"
#include "cli/json_file.h"
#include "cli/monitor_flags.h"
#include "cli/sandbox_job.h"
#include "service/cluster/nomad_launcher.h"

namespace hutch::cli {

namespace {

constexpr int64_t kMinLeaseSeconds = 5;
constexpr int64_t kSecondsPerDay = 86400;

cluster::Config read_config(const api::Input& input, const Path& folder) {
  cluster::Config config;
  config.store.url = trim(input.required_text("store"));
  config.store.region = input.text("region").value_or(config.store.region);
  if (const std::optional<std::string> credentials = input.text("credentialsFile")) {
    if (input.has("accessKeyId") || input.has("secretAccessKey")) {
      fail(ErrorCode::kInvalidArgument,
           "credentialsFile takes the place of accessKeyId and secretAccessKey");
    }
    config.store.credentials_file = folder / *credentials;
  } else {
    config.store.access_key_id = trim(input.required_text("accessKeyId"));
    config.store.secret_access_key = trim(input.required_text("secretAccessKey"));
  }
  config.store.unquoted_etags = input.flag("unquotedEtags").value_or(false);
  if (const std::optional<std::string> ca_file = input.text("caFile")) {
    config.store.ca_file = folder / *ca_file;
  }
  config.key_file = folder / input.required_text("keyFile");
  // Throws if the file is missing. Otherwise a mistyped path would get a new key made there.
  open_file(config.key_file, O_RDONLY);
  config.cpu_level = parse_cpu_baseline(input.text("cpuBaseline").value_or("host"));
  if (const auto seconds = input.integer("tenureSeconds", kMinLeaseSeconds, kSecondsPerDay)) {
    config.lease_duration = std::chrono::seconds(*seconds);
  }
  if (const auto seconds = input.integer("garbageSeconds", 1, 365 * kSecondsPerDay)) {
    config.garbage_age = std::chrono::seconds(*seconds);
  }
  return config;
}

}  // namespace

cluster::Config read_cluster_file(const Path& path) {
  const Json json = read_json_file(path);
  try {
    const api::Input input(json, {"store", "region", "accessKeyId", "secretAccessKey",
                                  "credentialsFile", "unquotedEtags", "caFile", "keyFile",
                                  "cpuBaseline", "tenureSeconds", "garbageSeconds"});
    return read_config(input, std::filesystem::absolute(path).parent_path());
  } catch (const std::runtime_error& error) {
    fail(ErrorCode::kInvalidArgument, "{}: {}", path.native(), error.what());
  }
}

ClusterFlags::ClusterFlags(CommandLine& line) {
  const auto set_launcher = [this](const std::string& name) {
    is_nomad_ = to_lower(name) == "nomad";
    if (!is_nomad_ && to_lower(name) != "local") {
      throw UsageError(quote(name) + " is neither local nor nomad");
    }
  };
  line.option("--launcher", "KIND", set_launcher, "Where sandboxes run: local or nomad (local)");
  line.option("--cluster", "FILE", file_, "For nomad: the cluster's settings");
  line.option("--nomad-job", "FILE", job_template_,
              "For nomad: the job of a sandbox (Hutch's own)");
}

void ClusterFlags::check(const CommandLine& line) const {
  if (is_nomad_ != file_.has_value() || (job_template_ && !is_nomad_)) {
    line.refuse("--launcher nomad and --cluster go together, and --nomad-job needs them");
  }
}

Home::Backends ClusterFlags::apply(HomeOptions& home) const {
  const cluster::Config config = read_cluster_file(*file_);
  if (!home.network.key_file.empty() || !home.network.closed.empty() ||
      !home.network.name_servers.empty()) {
    throw UsageError(
        "in a cluster, keyFile takes the place of --secrets-key, and --close and --name-server "
        "belong in the Nomad job");
  }
  const std::string job = job_template_ ? read_file(*job_template_) : std::string(kSandboxJob);
  home.network.key_file = config.key_file;
  cluster::NomadOptions nomad = cluster::NomadOptions::from_environment(job);
  nomad.log = home.log;
  return {.remote = std::make_shared<cluster::NomadLauncher>(config, std::move(nomad))};
}

}  // namespace hutch::cli
