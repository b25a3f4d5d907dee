#include "bench/peers/peer_guest.h"

#include <future>

#include "base/fail.h"
#include "base/random.h"
#include "bench/host_costs.h"
#include "hutch/files.h"
#include "hutch/processes.h"
#include "sandbox/lifecycle/start.h"
#include "sandbox/lifecycle/warm_up.h"
#include "sandbox/monitor/footprint.h"

namespace hutch::bench {
namespace {

constexpr auto kBootTimeout = std::chrono::minutes(15);
// The same as in sandbox/lifecycle/start.cc, so that polling costs a peer no more than Hutch.
constexpr auto kRetryInterval = std::chrono::milliseconds(5);

// A dying monitor closes its sockets some time before it has freed its memory and exited. So after
// a failed connect, wait this long to learn whether the monitor has died.
constexpr auto kTimeToEnd = std::chrono::seconds(10);

Fd connect_to_agent(PeerMachine& machine) {
  try {
    return machine.connect();
  } catch (const Error&) {
    machine.require_alive(Clock::now() + kTimeToEnd);
    throw;
  }
}

class PeerLink : public GuestLink {
 public:
  explicit PeerLink(PeerMachine& machine) : machine_(machine) {}

  Call begin_call(const std::stop_token& /*stop*/) override { return nullptr; }

  Fd connect(IfPaused /*if_paused*/, const std::stop_token& /*stop*/) override {
    return connect_to_agent(machine_);
  }

 private:
  PeerMachine& machine_;
};

}  // namespace

PeerGuest::PeerGuest(const Peer& peer, const PeerParts& parts,
                     std::shared_ptr<PeerRunFolder> run_folder, const std::optional<Path>& snapshot)
    : peer_(peer), parts_(parts), run_folder_(std::move(run_folder)) {
  start(snapshot);
}

void PeerGuest::start(const std::optional<Path>& snapshot) {
  const Clock::time_point began = Clock::now();
  machine_ = peer_.launch(peer_, *run_folder_, parts_, snapshot);
  const Clock::time_point launched = Clock::now();
  machine_->start();
  const Clock::time_point restored = Clock::now();
  connections_ = std::make_shared<AgentConnections>(std::make_shared<PeerLink>(*machine_));
  connections_->add(prepare_agent());
  start_times_ = {launched - began, restored - launched, Clock::now() - restored};
}

Fd PeerGuest::prepare_agent() {
  const GuestSetup setup{.host_name = run_folder_->folder().filename(), .drops_old_calls = true};
  const Deadline deadline = Clock::now() + kBootTimeout;
  while (true) {
    try {
      GuestControl guest(machine_->connect());
      guest.prepare(setup, deadline);
      return std::move(guest).release();
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kDisconnected || Clock::now() > deadline) {
        throw;
      }
    }
    machine_->require_alive(Clock::now() + kRetryInterval);
  }
}

std::string PeerGuest::run(const std::vector<std::string>& argv) {
  CommandResult result = GuestProcesses(connections_).run({.argv = argv});
  if (result.exit.code != 0) {
    fail_command(argv, peer_.name, result.exit.code, result.err.bytes);
  }
  return std::move(result.out.bytes);
}

void PeerGuest::write_file(const std::string& path, std::string_view contents) {
  GuestFiles(connections_).write(path, contents);
}

std::string PeerGuest::read_file(const std::string& path) {
  return GuestFiles(connections_).read(path);
}

void PeerGuest::save() {
  connections_->clear();
  GuestControl(connect_to_agent(*machine_)).sync(agent_deadline());
  saved_ = run_folder_->folder() / random_id();
  make_private_directories(saved_);
  machine_->save(saved_);
}

Saved PeerGuest::pause() {
  save();
  sync_file(open_file(run_folder_->disk(), O_RDONLY).get());
  ending_ = std::async(std::launch::async, [this] { machine_.reset(); });
  return {.written = allocated_size(saved_ / PeerMachine::kMemoryName) +
                     allocated_size(saved_ / PeerMachine::kStateName)};
}

void PeerGuest::wake() {
  ending_.get();
  start(saved_);
}

void PeerGuest::evict() {
  ending_.wait();
  evict_from_page_cache(saved_ / PeerMachine::kMemoryName);
  evict_from_page_cache(saved_ / PeerMachine::kStateName);
  evict_from_page_cache(run_folder_->disk());
}

// Making the copies' TAP devices is left out of the time, as it is for a create.
Guest::Forker PeerGuest::prepare_fork(int count) {
  std::vector<std::shared_ptr<PeerRunFolder>> run_folders(count);
  for (std::shared_ptr<PeerRunFolder>& run_folder : run_folders) {
    run_folder = std::make_shared<PeerRunFolder>(run_folder_->folder().parent_path());
  }
  return [this, run_folders] { return fork(run_folders); };
}

Guests PeerGuest::fork(const std::vector<std::shared_ptr<PeerRunFolder>>& run_folders) {
  save();
  copy_sparse_file(run_folder_->disk(), saved_ / PeerRunFolder::kDiskName);
  machine_->resume();
  const auto start_copy = [this](std::shared_ptr<PeerRunFolder> folder) -> std::unique_ptr<Guest> {
    copy_sparse_file(saved_ / PeerRunFolder::kDiskName, folder->disk());
    return std::make_unique<PeerGuest>(peer_, parts_, std::move(folder), saved_);
  };
  std::vector<std::future<std::unique_ptr<Guest>>> starting;
  for (const std::shared_ptr<PeerRunFolder>& run_folder : run_folders) {
    starting.push_back(std::async(std::launch::async, start_copy, run_folder));
  }
  Guests copies;
  for (auto& copy : starting) {
    copies.push_back(copy.get());
  }
  return copies;
}

SandboxFootprint PeerGuest::footprint() {
  SandboxFootprint footprint = footprint_of(machine_->pid());
  footprint.start = start_times_;
  return footprint;
}

Fd PeerGuest::listen() {
  // The agent turns ARP off, which works only with Hutch's own gateway.
  run({"sudo", "ip", "link", "set", "eth0", "arp", "on"});
  return run_folder_->listen();
}

void PeerGuest::save_as_template(const Path& folder) {
  GuestProcesses(connections_).run({.shell = kWarmUp});
  connections_->clear();
  GuestControl(connect_to_agent(*machine_)).settle(agent_deadline());
  machine_->save(folder);
  machine_.reset();
  std::filesystem::rename(run_folder_->disk(), folder / PeerRunFolder::kDiskName);
}

}  // namespace hutch::bench
