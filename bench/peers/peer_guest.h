#pragma once

#include "bench/peers/peer.h"
#include "bench/subject.h"
#include "sandbox/guest/connections.h"

namespace hutch::bench {

// A guest under another monitor, driven straight from this process through Hutch's own agent.
class PeerGuest : public Guest {
 public:
  // The berth has its disk. Returns once the guest is ready for a command.
  PeerGuest(const Peer& peer, const PeerParts& parts, std::shared_ptr<PeerRunFolder> berth,
            const std::optional<Path>& snapshot);

  std::string run(const std::vector<std::string>& argv) override;
  void write_file(const std::string& path, std::string_view contents) override;
  std::string read_file(const std::string& path) override;

  uint64_t pause() override;
  void evict() override;
  void wake() override { start(saved_); }
  std::vector<std::unique_ptr<Guest>> fork(int count) override;

  SandboxFootprint footprint() override;
  Fd listen() override;

  // Warms it up as Hutch does a template, and saves it with its disk in `folder`.
  void become_template(const Path& folder);

 private:
  void start(const std::optional<Path>& snapshot);
  Fd prepare_agent();
  void save();

  const Peer& peer_;
  const PeerParts& parts_;
  std::shared_ptr<PeerRunFolder> berth_;
  // Its latest snapshot.
  Path saved_;
  std::unique_ptr<PeerMachine> machine_;
  std::shared_ptr<AgentConnections> connections_;
  StartTimes start_times_;
};

}  // namespace hutch::bench
