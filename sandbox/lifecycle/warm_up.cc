#include "sandbox/lifecycle/warm_up.h"

#include <array>

#include "hutch/processes.h"
#include "sandbox/guest/connections.h"
#include "sandbox/home_impl.h"
#include "sandbox/lifecycle/direct_link.h"
#include "sandbox/lifecycle/save.h"
#include "sandbox/lifecycle/start.h"

namespace hutch {
namespace {

constexpr std::chrono::milliseconds kWarmUpTimeout = std::chrono::minutes(15);

// What agents most often begin with: any shell line, and then Python. An image may know better.
constexpr std::array kFirstCommands{
    ":", "if [ -x /etc/hutch/rehearsal ]; then /etc/hutch/rehearsal; else python3 -c pass; fi"};

// Runs shell lines in a machine. A line that fails, as it may in a very small machine or in an
// image without the program, only leaves the template slower to start from.
class Shell {
 public:
  explicit Shell(StartedMachine& machine)
      : connections_(
            std::make_shared<AgentConnections>(std::make_shared<DirectLink>(*machine.monitor))) {
    connections_->add(std::move(machine.agent_stream));
  }

  void run(const char* line, const std::stop_token& stop) const {
    GuestProcesses(connections_)
        .run({.shell = line, .timeout_ms = kWarmUpTimeout.count()}, {}, stop);
  }

 private:
  std::shared_ptr<AgentConnections> connections_;
};

}  // namespace

Manifest boot_and_warm_up(Home& home, const RunFolder& folder, const Manifest& blank,
                          const std::stop_token& stop) {
  StartedMachine machine =
      start_machine(home, folder, blank, {make_scratch(folder.scratch(0))}, {.stop = stop});
  Monitor& monitor = *machine.monitor;
  Shell(machine).run(kWarmUp, stop);
  {
    GuestControl guest(monitor.connect_to_agent(), stop);
    // The warm-up ran unplugged. Most sandboxes are not, so the template gets its routes.
    guest.prepare({.unplugged = false}, agent_deadline());
    guest.settle(agent_deadline());
  }
  monitor.freeze();
  const FrozenMachine frozen = FrozenMachine::of(monitor, blank.shape);
  Store& store = home.impl().store();
  UnsyncedFiles unsynced(store);
  const Manifest saved =
      save_machine(store, frozen, blank, OpenScratches(folder, 0), unsynced, stop);
  unsynced.sync();
  return saved.layers_only();
}

StoredFile record_working_set(Home& home, const RunFolder& folder, const Manifest& saved,
                              const std::stop_token& stop) {
  StartedMachine machine = start_machine(home, folder, saved, {make_scratch(folder.scratch(0))},
                                         {.recording = vmm::Recording::kRehearsal, .stop = stop});
  const Shell shell(machine);
  // Each recording appends to the one before, so the pages end up in the order of their first use.
  for (const char* line : kFirstCommands) {
    machine.monitor->record_working_set([](Bytes) {});
    shell.run(line, stop);
  }
  Draft draft = home.impl().store().draft();
  machine.monitor->record_working_set([&](Bytes bytes) { draft.write(bytes); });
  StoredFile working_set = draft.commit();
  home.impl().store().sync();
  return working_set;
}

}  // namespace hutch
