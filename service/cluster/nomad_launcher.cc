#include "service/cluster/nomad_launcher.h"

#include "base/cancel.h"
#include "base/format.h"
#include "base/random.h"
#include "network/hub.h"
#include "sandbox/home_impl.h"
#include "service/cluster/link_tls.h"
#include "service/cluster/remote_runner.h"

namespace hutch::cluster {
namespace {

// A job's name is hutch-SANDBOX-RANDOM-SERVICE. No name is used twice.
constexpr std::string_view kJobPrefix = "hutch-";

}  // namespace

NomadLauncher::NomadLauncher(Config config, NomadOptions nomad)
    : config_(std::move(config)),
      tls_(make_link_tls(LinkEnd::kService, config_.key_file)),
      bucket_(config_.store),
      layer_store_(bucket_),
      records_(bucket_),
      nomad_(std::move(nomad)),
      garbage_(config_, layer_store_, records_) {
  bucket_.probe();
}

std::shared_ptr<Runner> NomadLauncher::make_runner(std::shared_ptr<Home> home, std::string id) {
  return std::make_shared<RemoteRunner>(*this, std::move(home), std::move(id));
}

void NomadLauncher::share_authority(const Home& home) {
  const std::scoped_lock lock(authority_mutex_);
  if (!has_shared_authority_) {
    bucket_.put(kAuthorityKey, home.impl().hub().authority().sealed());
    has_shared_authority_ = true;
  }
}

// Services may share one Nomad, and each must stop only its own jobs.
std::string NomadLauncher::job_suffix(const Home& home) {
  const std::scoped_lock lock(suffix_mutex_);
  if (job_suffix_.empty()) {
    const Path file = home.impl().store().root() / "job-suffix";
    if (!file_exists(file)) {
      replace_file(file, random_id(), Durability::kSynced);
    }
    job_suffix_ = "-" + read_file(file);
  }
  return job_suffix_;
}

std::string NomadLauncher::new_job_name(const Home& home, const std::string& sandbox_id) {
  return fmt::format("{}{}-{}{}", kJobPrefix, sandbox_id, random_id(4), job_suffix(home));
}

void NomadLauncher::collect_garbage(const Home& home, const std::stop_token& stop) {
  try {
    stop_orphaned_jobs(home, stop);
  } catch (const Error& error) {
    throw_if_cancelled(stop);
    home.options().log(LogLevel::kWarning, "jobs_not_checked", {{"detail", error.what()}});
  }
  garbage_.collect(home, stop);
}

// Such a job is left when its stop failed, or when Nomad acted on its registration only after the
// service had given up. A runner writes its job file before it registers the job, so a listed job
// that the file does not name has ended for good.
void NomadLauncher::stop_orphaned_jobs(const Home& home, const std::stop_token& stop) {
  const std::string suffix = job_suffix(home);
  for (const std::string& job : nomad_.wanted_jobs(std::string(kJobPrefix))) {
    throw_if_cancelled(stop);
    if (!job.ends_with(suffix)) {
      continue;
    }
    const size_t id_end = job.rfind('-', job.size() - suffix.size() - 1);
    const std::string id = job.substr(kJobPrefix.size(), id_end - kJobPrefix.size());
    const Store& store = home.impl().store();
    if (!store.has(Store::Kind::kSandbox, id) ||
        read_file_if_present(store.path_of(Store::Kind::kSandbox, id) / kJobFile) != job) {
      nomad_.stop(job);
      home.options().log(LogLevel::kInfo, "orphaned_job_stopped", {{"job", job}});
    }
  }
}

}  // namespace hutch::cluster
