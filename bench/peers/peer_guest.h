#pragma once

#include <future>

#include "bench/peers/peer.h"
#include "bench/subject.h"
#include "sandbox/guest/connections.h"

namespace hutch::bench {

// A guest under another monitor, driven straight from this process through Hutch's own agent.
class PeerGuest : public Guest {
 public:
  // `run_folder` must already hold the guest's disk. Returns once the guest is ready for a command.
  PeerGuest(const Peer& peer, const PeerParts& parts, std::shared_ptr<PeerRunFolder> run_folder,
            const std::optional<Path>& snapshot);

  std::string run(const std::vector<std::string>& argv) override;
  void write_file(const std::string& path, std::string_view contents) override;
  std::string read_file(const std::string& path) override;

  Saved pause() override;
  void evict() override;
  void wake() override;
  Forker prepare_fork(int count) override;

  SandboxFootprint footprint() override;
  Fd listen() override;

  // Runs the image's warm-up, as Hutch does for a template, and saves guest and disk in `folder`.
  void save_as_template(const Path& folder);

 private:
  void start(const std::optional<Path>& snapshot);
  Fd prepare_agent();
  void save();
  Guests fork(const std::vector<std::shared_ptr<PeerRunFolder>>& run_folders);

  const Peer& peer_;
  const PeerParts& parts_;
  std::shared_ptr<PeerRunFolder> run_folder_;
  // The folder of the latest snapshot.
  Path saved_;
  std::unique_ptr<PeerMachine> machine_;
  std::shared_ptr<AgentConnections> connections_;
  StartTimes start_times_;
  // Ends the monitor after a pause. Hutch's pause does not wait for that either.
  std::future<void> ending_;
};

}  // namespace hutch::bench
