#pragma once

#include "base/temporary_folder.h"
#include "hutch/sandbox.h"
#include "sandbox/home_impl.h"
#include "service/cluster/fencing_lease.h"
#include "service/cluster/link_tls.h"
#include "service/cluster/messages.h"
#include "service/cluster/nomad_launcher.h"
#include "tests/unit/catch.h"
#include "tests/unit/service/cluster/fake_servers.h"

namespace hutch::cluster {

// A real launcher and Home, over a fake store and Nomad, and one fake node that has no guests.
struct FakeCluster {
  explicit FakeCluster(uint64_t template_budget = 0) {
    nomad.on_register = [this](const std::string& job) { serve(job); };
    const Config config{.store = s3.address(), .key_file = key_file, .garbage_age = {}};
    launcher = std::make_shared<NomadLauncher>(config, nomad.options());
    home = std::make_shared<Home>(HomeOptions{.path = folder.path() / "home",
                                              .network = {.key_file = key_file},
                                              .collects_garbage = false,
                                              .template_budget = template_budget},
                                  Home::Backends{.remote = launcher});
  }

  std::shared_ptr<Sandbox> create(const SandboxOptions& options = {}) const {
    return Sandbox::create(home, options);
  }
  std::shared_ptr<Sandbox> create_paused(const SandboxOptions& options = {}) const {
    std::shared_ptr<Sandbox> sandbox = create(options);
    sandbox->pause();
    return sandbox;
  }

  static std::string sandbox_of(const std::string& job) {
    return std::string(split(job, '-').at(1));
  }

  void serve(const std::string& job) const {
    if (!places_jobs) {
      return;
    }
    records.change(sandbox_of(job), [&](Record& record) {
      record.holder = job;
      record.address = node.address();
    });
  }

  http::Reply answer_as_node(const http::Request& request, const std::string& /*body*/) const {
    const std::vector<std::string> path = http::parse_target(request.target).segments;
    if (path.at(2) == verb::kPause) {
      records.change(sandbox_of(path[1]), [](Record& record) {
        clear_holder(record);
        record.job.clear();
      });
    }
    if (path[2] == verb::kNetwork) {
      return {{}, encode_network_answer({})};
    }
    return {{}, encode(Report{.run_id = path[1]}, Health{.incarnation = reboots})};
  }

  const TemporaryFolder folder;
  const Path key_file = [this] {
    replace_file(folder.path() / "key", std::string(32, 'k'), Durability::kCached);
    return folder.path() / "key";
  }();
  // While this is false, a new job waits for a node.
  std::atomic<bool> places_jobs = true;
  std::atomic<uint64_t> reboots = 0;
  FakeS3 s3;
  const Records records{s3.objects};
  FaultyServer node{std::bind_front(&FakeCluster::answer_as_node, this),
                    make_link_tls(LinkEnd::kNode, key_file)};
  FakeNomad nomad;
  std::shared_ptr<NomadLauncher> launcher;
  std::shared_ptr<Home> home;
};

}  // namespace hutch::cluster
