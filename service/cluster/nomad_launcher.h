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
  // Throws if the store or Nomad cannot be reached, or will not do.
  NomadLauncher(Config config, NomadOptions nomad);

  std::shared_ptr<Runner> make_runner(std::shared_ptr<Home> home, std::string id) override;
  void verify(const Manifest& manifest) override { layer_store_.verify(manifest); }
  // Deletes the layers that nothing named at the last pass, and nothing names now.
  void collect_garbage(const Home& home) override;

  // For its runners.
  const Records& records() const { return records_; }
  const Nomad& nomad() const { return nomad_; }
  const http::TlsContext& tls() const { return tls_; }
  // A guest that moves must go on trusting the same certificate authority.
  void share_authority(const Home& home);

 private:
  std::set<std::string> find_unnamed_layers(const Home& home) const;

  const Config config_;
  const http::TlsContext tls_;
  const Bucket bucket_;
  const LayerStore layer_store_;
  const Records records_;
  const Nomad nomad_;

  std::mutex authority_mutex_;
  bool has_shared_authority_ = false;

  std::mutex garbage_mutex_;
  Deadline next_collection_;
  std::set<std::string> unnamed_;
};

}  // namespace hutch::cluster
