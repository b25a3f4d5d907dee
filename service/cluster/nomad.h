#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "http/json.h"
#include "http/url.h"
#include "hutch/log.h"
#include "sandbox/store/manifest.h"
#include "service/cluster/web.h"

namespace hutch::cluster {

struct NomadOptions {
  std::string address = "http://127.0.0.1:4646";
  // The text of a job such as deploy/nomad/sandbox.nomad.hcl.
  std::string job_template;
  // These may be empty.
  std::string token;
  std::string name_space;
  std::string ca_file;
  std::string certificate_file;
  std::string private_key_file;
  std::string tls_server_name;

  // For Nomad's warnings about the job.
  Log log;
  Backoff backoff;

  // From NOMAD_ADDR, NOMAD_TOKEN and the like, as Nomad's own command reads them.
  static NomadOptions from_environment(std::string job_template);
};

// A client of Nomad's HTTP API, for sandboxes' jobs. If Nomad fails or cannot be reached, calls
// try again for some seconds, and then throw kUnavailable. Safe from many threads.
class Nomad {
 public:
  // Throws if Nomad cannot be reached, does not accept the template, or would ignore its
  // `memory_max`.
  explicit Nomad(NomadOptions options);

  // If this throws, Nomad may have the job even so, or get it later.
  void run(const std::string& job, const std::string& sandbox_id, const Manifest& manifest) const;
  void stop(const std::string& job) const;
  // Whether Nomad has the job, and has not been told to stop it.
  bool wants(const std::string& job) const;
  // The names of all such jobs that begin with `prefix`.
  std::vector<std::string> wanted_jobs(const std::string& prefix) const;
  // Throws kHostFull if the job fits on no node, and kBootFailed if its task has failed.
  void require_progress(const std::string& job) const;

 private:
  http::Json fill_template(const std::string& job, const std::string& sandbox_id,
                           const Manifest& manifest) const;
  void check_template() const;
  void log_warnings(const http::Json& reply) const;
  // Returns null if Nomad says that there is no such job.
  http::Json call(std::string method, http::Target target, const http::Json& body = {}) const;

  const NomadOptions options_;
  const WebClient client_;

  // Guards `last_warnings_`. Every job comes from one template, so they all get the same ones.
  mutable std::mutex mutex_;
  mutable std::string last_warnings_;
};

}  // namespace hutch::cluster
