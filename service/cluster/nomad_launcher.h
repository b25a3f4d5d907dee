#pragma once

#include <mutex>
#include <set>
#include <string>

#include "http/tls.h"
#include "sandbox/runner.h"
#include "service/cluster/layer_store.h"
#include "service/cluster/nomad.h"
#include "service/cluster/records.h"

namespace hutch::cluster {

// Runs each sandbox as a Nomad job of `hutch vm`, with its layers in an S3-compatible store.
class NomadLauncher : public RemoteLauncher {
 public:
  // Throws if the store or Nomad cannot be reached, if the store lacks conditional writes, or if
  // Nomad refuses the job's template.
  NomadLauncher(Config config, NomadOptions nomad);

  std::shared_ptr<Runner> make_runner(std::shared_ptr<Home> home, std::string id) override;
  void verify(const Manifest& manifest) override { layer_store_.verify(manifest); }
  // Deletes the layers that no manifest referred to at the last pass, and none refers to now.
  void collect_garbage(const Home& home) override;

  // For its runners.
  const Records& records() const { return records_; }
  const Nomad& nomad() const { return nomad_; }
  const http::TlsContext& tls() const { return tls_; }
  // Uploads the home's certificate authority, once. Every node's gateway must use the same one,
  // since a guest that moves goes on trusting it.
  void share_authority(const Home& home);

 private:
  std::set<std::string> find_unreferenced_layers(const Home& home) const;

  const Config config_;
  const http::TlsContext tls_;
  Bucket bucket_;
  const LayerStore layer_store_;
  const Records records_;
  const Nomad nomad_;

  // Each of these two mutexes guards the members below it. They are never held together.
  std::mutex authority_mutex_;
  bool has_shared_authority_ = false;

  std::mutex garbage_mutex_;
  Deadline next_collection_;
  std::set<std::string> unreferenced_;
};

}  // namespace hutch::cluster
