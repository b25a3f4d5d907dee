#pragma once

#include <mutex>
#include <string>

#include "http/tls.h"
#include "sandbox/runner.h"
#include "service/cluster/garbage_collector.h"
#include "service/cluster/layer_store.h"
#include "service/cluster/nomad.h"
#include "service/cluster/records.h"
#include "service/cluster/tunnel_claims.h"

namespace hutch::cluster {

// In a sandbox's folder: the name of its job, while it has one.
inline constexpr const char* kJobFile = "job";

// Runs each sandbox as a Nomad job of `hutch vm`, with its layers in an S3-compatible store.
class NomadLauncher : public RemoteLauncher {
 public:
  // Throws if the store or Nomad cannot be reached, if the store fails its probe, or if
  // Nomad refuses the job's template.
  NomadLauncher(Config config, NomadOptions nomad);

  std::shared_ptr<Runner> make_runner(std::shared_ptr<Home> home, std::string id) override;
  void verify(const Manifest& manifest) override { layer_store_.verify(manifest); }
  // Also stops this home's jobs that no sandbox has.
  void collect_garbage(const Home& home, const std::stop_token& stop) override;

  // For its runners.
  const Records& records() const { return records_; }
  const LayerStore& layer_store() const { return layer_store_; }
  const Nomad& nomad() const { return nomad_; }
  const http::TlsContext& tls() const { return tls_; }
  GarbageCollector& garbage() { return garbage_; }
  TunnelClaims& tunnels() { return tunnels_; }
  std::string new_job_name(const Home& home, const std::string& sandbox_id);
  // Uploads the home's certificate authority, once. Every node's gateway must use the same one,
  // since a guest that moves goes on trusting it.
  void share_authority(const Home& home);

 private:
  std::string job_suffix(const Home& home);
  void stop_orphaned_jobs(const Home& home, const std::stop_token& stop);

  const Config config_;
  const http::TlsContext tls_;
  Bucket bucket_;
  const LayerStore layer_store_;
  const Records records_;
  const Nomad nomad_;
  GarbageCollector garbage_;
  TunnelClaims tunnels_;

  // Each of these two mutexes guards the member below it. They are never held together.
  std::mutex authority_mutex_;
  bool has_shared_authority_ = false;

  std::mutex suffix_mutex_;
  std::string job_suffix_;
};

}  // namespace hutch::cluster
