#pragma once

#include <bitset>
#include <deque>
#include <functional>
#include <string>

#include "base/event_loop.h"
#include "devices/block/io_ring.h"
#include "devices/block/layered_disk.h"
#include "devices/generation_id.h"
#include "devices/net.h"
#include "devices/pvpanic.h"
#include "devices/serial.h"
#include "virtio/mmio_transport.h"
#include "vmm/kvm/vcpu.h"
#include "vmm/machine_spec.h"
#include "vmm/x86/layout.h"

namespace hutch::vmm {

// The devices, at their addresses and on their interrupt pins. vCPU threads call the methods of
// Bus. The other methods are for the loop's thread, or for any one thread before the loop runs.
class Board : public Bus {
 public:
  struct Outputs {
    devices::Serial::Sink console;
    std::function<void(const std::string& reason)> on_halt;
    // Told whether any disk is waiting for the host to have space or memory. May be empty.
    std::function<void(bool is_stalled)> on_stall;
  };

  // Takes the disks, the listener and the TAP out of `spec`.
  Board(EventLoop& loop, const Vm& vm, const GuestMemory& memory, MachineSpec& spec,
        const Outputs& outputs);

  void read_memory(GuestAddress address, MutableBytes data) override;
  void write_memory(GuestAddress address, Bytes data) override;
  bool handle_arch_exit(MutableBytes shared) override;

  void plug_disk(FileDiskSpec disk);
  void attach_tap(Fd tap) { net_->attach(std::move(tap)); }
  // Gives the console input, and returns how much of it there was room for. For any thread.
  size_t type(Bytes input) { return serial_.input(input); }
  // Throws if the machine has none.
  devices::LayeredDisk& root_disk() const;

  // Finishes the requests in flight, and takes no more until resume(). Throws if a disk is stalled,
  // and resume() must be called even then.
  void quiesce();
  void resume();

  void save(Encoder& encoder) const;
  // The interrupt controllers must be restored first.
  void restore(Decoder& decoder);

 private:
  // The device's first `busy_queues` queues get an ioeventfd. Registering one slows the start, so
  // the other queues are notified through an MMIO exit.
  void plug(uint32_t slot, std::unique_ptr<virtio::Device> device, uint32_t busy_queues);
  void plug_block(uint32_t slot, std::unique_ptr<devices::Disk> disk, std::string serial);
  void plug_file_disks(std::vector<FileDiskSpec> disks);
  void plug_root_disk(LayeredDiskSpec spec);
  void note_stall(uint32_t slot, bool is_stalled);
  virtio::MmioTransport* transport_at(GuestAddress address);

  EventLoop& loop_;
  const Vm& vm_;
  Outputs outputs_;
  const bool is_bare_;
  std::bitset<kSlotCount> stalled_;
  devices::RateLimit disk_limit_;
  devices::IoRing ring_;
  devices::Serial serial_;
  devices::PvPanic pvpanic_;
  devices::GenerationId generation_id_;
  std::deque<virtio::MmioTransport> transports_;
  std::bitset<kSlotCount> connected_;  // Whose irqfd and ioeventfds are registered.

  // Owned by their slots.
  devices::LayeredDisk* root_disk_ = nullptr;
  devices::Net* net_ = nullptr;
};

}  // namespace hutch::vmm
