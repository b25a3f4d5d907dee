#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "base/event_loop.h"
#include "layers/layered_memory.h"
#include "layers/pagemap.h"
#include "vmm/board.h"
#include "vmm/machine_spec.h"
#include "vmm/machine_state.h"
#include "vmm/mapped_image.h"
#include "vmm/prefaulter.h"
#include "vmm/vcpu_threads.h"
#include "vmm/x86/arch.h"

namespace hutch::vmm {

// The host's files that a machine needs. Open them before confine() takes the file system away.
struct HostFiles {
  Kvm kvm;
  Pagemap pagemap;
};

// A virtual machine in this process: a thread for each vCPU, and one for all devices. Its methods
// are for one thread at a time.
//
//   frozen --thaw()--> running --freeze()--> frozen
class Machine {
 public:
  // The machine starts frozen. `console` gets the serial port's output, on a vCPU's thread.
  // `on_stall` is told, on the devices' thread, whether a disk waits for the host to have room.
  Machine(const HostFiles& host, MachineSpec spec, std::function<void(Bytes)> console,
          std::function<void(bool is_stalled)> on_stall = {});
  ~Machine();

  // Whether the guest was restored to a TSC of another frequency than the one it was told.
  bool tsc_drifts() const { return arch_.tsc_drifts(); }

  bool frozen() const { return frozen_; }
  void thaw();
  // Stops the vCPUs and finishes the devices' requests. The guest's clock runs on. If a disk is
  // stalled, it throws once the vCPUs have stopped.
  void freeze();

  // These three are only for a frozen machine. The state, the memory's changes and the root disk's
  // scratch files make a save. To run on during the save, the machine needs a new scratch file.
  std::string save_state();
  MemoryChanges memory_changes() const;
  void seal_root_disk(Fd next_scratch);
  // Moves the machine onto the layers of its last save. It may have run since then.
  void rebase(RebaseSpec spec);

  // Encodes the working set that the machine was restored with, and then the other pages that the
  // guest has touched. Pages that an earlier call saw come first.
  std::string record_working_set();

  // See LayeredDisk::sync_at_next_flush().
  void sync_at_next_flush(std::span<const Fd> files);

  void plug_disk(FileDiskSpec disk);
  void attach_tap(Fd tap);
  // Gives the console input, and returns how much of it there was room for.
  size_t type(Bytes input) { return board_.type(input); }

  // Raised once the guest has panicked, powered off or rebooted, or the machine has failed.
  const EventFd& halted() const { return halted_; }
  std::string halt_reason();

 private:
  Machine(const HostFiles& host, MachineSpec& spec, const std::optional<MachineState>& saved,
          std::function<void(Bytes)> console, std::function<void(bool is_stalled)> on_stall);

  // Returns the working set to prefault.
  WorkingSet prepare_ram_for(const MachineSpec& spec);
  void restore(const MachineState& state);
  void run_devices();
  void halt(const std::string& reason);
  void require_frozen() const;

  const HostFiles& host_;
  EventFd halted_;
  std::mutex halt_mutex_;  // Guards halt_reason_. No other lock is taken under it.
  std::string halt_reason_;

  // The order matters: a member may use those above it, from its construction to its destruction.
  LayeredMemory ram_;
  MappedImage image_;
  GuestMemory memory_;
  // Closing this would drop KVM's page tables, so it stays open after the recording.
  Fd no_fault_around_;
  Prefaulter prefaulter_;
  Vm vm_;
  Arch arch_;
  std::vector<Vcpu> vcpus_;
  EventLoop loop_;
  Board board_;
  std::optional<WorkingSet> recorded_;
  std::optional<VcpuThreads> vcpu_threads_;
  std::jthread device_thread_;
  bool frozen_ = true;
};

}  // namespace hutch::vmm
