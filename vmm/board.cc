#include "vmm/board.h"

#include <algorithm>

#include "devices/balloon.h"
#include "devices/block/block.h"
#include "devices/block/file_disk.h"
#include "devices/block/joined_disk.h"
#include "devices/vsock/vsock.h"
#include "vmm/x86/acpi.h"
#include "vmm/x86/exits.h"

namespace hutch::vmm {
namespace {

constexpr const char* kPoweredOff = "the guest powered off";

// Every guest is alone on its link, so all can have the same address.
constexpr devices::MacAddress kGuestMac{0x02, 0x68, 0x75, 0x74, 0x63, 0x68};

std::span<std::byte, devices::GenerationId::kSize> generation_id_place(const GuestMemory& memory) {
  const MutableBytes low_ram = memory.regions().front().bytes;
  return low_ram.subspan(to_number(kGenerationId)).first<devices::GenerationId::kSize>();
}

}  // namespace

Board::Board(EventLoop& loop, const Vm& vm, const GuestMemory& memory, MachineSpec& spec,
             const Outputs& outputs)
    : loop_(loop),
      vm_(vm),
      outputs_(outputs),
      is_bare_(spec.is_bare()),
      disk_limit_(spec.disk_limit),
      ring_(loop),
      serial_(outputs.console),
      pvpanic_([on_halt = outputs.on_halt](devices::PvPanic::Event event) {
        const bool panicked = event == devices::PvPanic::Event::kPanic;
        on_halt(panicked ? "the guest's kernel panicked" : kPoweredOff);
      }),
      generation_id_(generation_id_place(memory)) {
  vm.connect_interrupt(serial_.interrupt_line(), kSerialPin);
  vm.connect_interrupt(generation_id_.interrupt_line(), kGenerationIdPin);
  if (spec.boot) {
    generation_id_.generate();
  }

  for (uint32_t slot = 0; slot < kSlotCount; ++slot) {
    transports_.emplace_back(loop, memory);
  }
  plug_file_disks(std::move(spec.file_disks));
  if (spec.root_disk) {
    plug_root_disk(std::move(*spec.root_disk));
  }
  if (spec.vsock_listener) {
    plug(kVsockSlot, std::make_unique<devices::Vsock>(loop, std::move(spec.vsock_listener)), 2);
  }
  auto net = std::make_unique<devices::Net>(loop, kGuestMac);
  net_ = net.get();
  net_->attach(std::move(spec.tap));
  plug(kNetSlot, std::move(net), 2);
  plug(kBalloonSlot, std::make_unique<devices::Balloon>(memory), 0);
}

void Board::plug(uint32_t slot, std::unique_ptr<virtio::Device> device, uint32_t busy_queues) {
  virtio::Slot& target = transports_[slot].slot();
  target.plug(std::move(device));
  if (connected_[slot]) {
    return;
  }
  vm_.connect_interrupt(target.interrupt_line(), kFirstVirtioPin + slot);
  for (uint32_t queue = 0; queue < busy_queues; ++queue) {
    vm_.connect_doorbell(slot_address(slot) + virtio::MmioTransport::kNotifyOffset, queue,
                         target.notification(queue));
  }
  connected_[slot] = true;
}

void Board::plug_file_disks(std::vector<FileDiskSpec> disks) {
  const bool is_joined = std::ranges::count(disks, kImageSlot, &FileDiskSpec::slot) > 1;
  std::vector<Fd> parts;
  for (FileDiskSpec& disk : disks) {
    if (is_joined && disk.slot == kImageSlot) {
      parts.push_back(std::move(disk.file));
    } else {
      plug_disk(std::move(disk));
    }
  }
  if (is_joined) {
    plug_block(kImageSlot, std::make_unique<devices::JoinedDisk>(ring_, parts), "slot0");
  }
}

void Board::plug_disk(FileDiskSpec spec) {
  if (spec.slot != kImageSlot && (spec.slot < kFirstVolumeSlot || spec.slot >= kSlotCount)) {
    fail(ErrorCode::kInvalidArgument, "slot {} takes no file as its disk", spec.slot);
  }
  std::unique_ptr<devices::Disk> disk;
  if (spec.file) {
    disk = std::make_unique<devices::FileDisk>(ring_, std::move(spec.file), spec.read_only);
  }
  plug_block(spec.slot, std::move(disk), fmt::format("slot{}", spec.slot));
}

void Board::plug_block(uint32_t slot, std::unique_ptr<devices::Disk> disk, std::string serial) {
  devices::DiskAlerts alerts{.on_stall = std::bind_front(&Board::note_stall, this, slot),
                             .on_lost_writes = outputs_.on_halt};
  auto block = std::make_unique<devices::Block>(loop_, ring_, std::move(disk), std::move(serial),
                                                disk_limit_, std::move(alerts));
  plug(slot, std::move(block), 1);
}

void Board::note_stall(uint32_t slot, bool is_stalled) {
  stalled_[slot] = is_stalled;
  if (outputs_.on_stall) {
    outputs_.on_stall(stalled_.any());
  }
}

void Board::plug_root_disk(LayeredDiskSpec spec) {
  auto disk = std::make_unique<devices::LayeredDisk>(ring_, LayerStack(std::move(spec.layers)),
                                                     std::move(spec.scratch), spec.size);
  root_disk_ = disk.get();
  plug_block(kRootDiskSlot, std::move(disk), "root");
}

devices::LayeredDisk& Board::root_disk() const {
  if (root_disk_ == nullptr) {
    fail(ErrorCode::kConflict, "the machine has no root disk");
  }
  return *root_disk_;
}

virtio::MmioTransport* Board::transport_at(GuestAddress address) {
  if (address < kVirtioStart || address >= slot_address(kSlotCount)) {
    return nullptr;
  }
  return &transports_[(to_number(address) - to_number(kVirtioStart)) / kVirtioSlotSize];
}

void Board::read_memory(GuestAddress address, MutableBytes data) {
  if (virtio::MmioTransport* transport = transport_at(address)) {
    transport->read(to_number(address) % kVirtioSlotSize, data);
  } else if (address == kPvpanic) {
    devices::PvPanic::read(0, data);
  } else {
    std::ranges::fill(data, std::byte{kFloatingBus});
  }
}

void Board::write_memory(GuestAddress address, Bytes data) {
  if (virtio::MmioTransport* transport = transport_at(address)) {
    transport->write(to_number(address) % kVirtioSlotSize, data);
  } else if (address == kPvpanic) {
    pvpanic_.write(0, data);
  } else if (is_bare_ && address == kSleepControl && is_acpi_power_off(data.front())) {
    outputs_.on_halt(kPoweredOff);
  }
}

bool Board::handle_arch_exit(MutableBytes shared) {
  return vmm::handle_arch_exit(shared, serial_);
}

void Board::quiesce() {
  for (virtio::MmioTransport& transport : transports_) {
    transport.quiesce();
  }
}

void Board::resume() {
  for (virtio::MmioTransport& transport : transports_) {
    transport.resume();
  }
}

void Board::save(Encoder& encoder) const {
  serial_.save(encoder);
  for (const virtio::MmioTransport& transport : transports_) {
    transport.save(encoder);
  }
}

void Board::restore(Decoder& decoder) {
  serial_.restore(decoder);
  virtio::restore_slots(transports_, decoder);
  generation_id_.renew();
}

}  // namespace hutch::vmm
