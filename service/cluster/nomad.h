#pragma once

#include <string>

#include "http/json.h"
#include "http/url.h"
#include "sandbox/store/manifest.h"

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

  // From NOMAD_ADDR, NOMAD_TOKEN and the like, as Nomad's own command reads them.
  static NomadOptions from_environment(std::string job_template);
};

// A client of Nomad's HTTP API, for sandboxes' jobs. If Nomad fails or cannot be reached, calls
// throw kUnavailable. Safe from many threads.
class Nomad {
 public:
  // Throws if Nomad cannot be reached, or does not accept the template.
  explicit Nomad(NomadOptions options);

  void run(const std::string& job, const std::string& sandbox_id, const Manifest& manifest) const;
  void stop(const std::string& job) const;
  // Whether Nomad has the job, and has not been told to stop it.
  bool wants(const std::string& job) const;
  // Throws kHostFull if the job fits on no node, and kBootFailed if its task has failed.
  void require_progress(const std::string& job) const;

 private:
  http::Json fill_template(const std::string& job, const std::string& sandbox_id,
                           const Manifest& manifest) const;
  // Returns null for a 404.
  http::Json call(std::string method, http::Target target, const http::Json& body = {}) const;

  NomadOptions options_;
};

}  // namespace hutch::cluster
