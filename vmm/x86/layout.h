#pragma once

#include <algorithm>
#include <cstdint>

#include "base/guest_memory.h"
#include "base/size.h"

// Where everything is in the machine. Snapshots depend on all of it.

namespace hutch::vmm {

// Part of a template's key. Raise it with any change to the machine that a new template would show,
// so that templates are made again.
inline constexpr uint32_t kLayoutVersion = 2;

inline constexpr uint32_t kMaxVcpus = 16;

// RAM runs from 0 up to the hole, and what is left of it goes on above.
inline constexpr GuestAddress kHoleStart{3 * kGiB};
inline constexpr GuestAddress kHoleEnd{4 * kGiB};

// The first mebibyte holds what the kernel needs in order to start.
inline constexpr GuestAddress kGdt{0x500};
inline constexpr GuestAddress kBootParams{0x7000};
inline constexpr GuestAddress kPageTables{0x9000};
inline constexpr GuestAddress kCommandLine{0x20000};
inline constexpr GuestAddress kSetupData{0x30000};
inline constexpr GuestAddress kLowRamEnd{0x9f000};
// Backed by memory, but left out of the e820 map, as Linux's vmgenid driver requires.
inline constexpr GuestAddress kGenerationId{0xa0000};
// Only in a bare machine. Linux looks for the root pointer from here to the first mebibyte.
inline constexpr GuestAddress kAcpiTables{0xe0000};
inline constexpr GuestAddress kHighRamStart{kMiB};

// Devices, in the hole.
inline constexpr GuestAddress kVirtioStart{0xd0000000};
inline constexpr uint64_t kVirtioSlotSize = 0x1000;
inline constexpr GuestAddress kPvpanic{0xd0100000};
// Only in a bare machine.
inline constexpr GuestAddress kSleepControl{0xd0101000};
inline constexpr GuestAddress kIoApic{0xfec00000};
inline constexpr GuestAddress kLocalApic{0xfee00000};
// Three pages that KVM needs on Intel processors.
inline constexpr GuestAddress kKvmTss{0xfffbd000};

inline constexpr uint16_t kSerialPort = 0x3f8;

// What a PC reads at an address or port that has no device.
inline constexpr uint8_t kFloatingBus = 0xff;

// The virtio slots. Disks come first, so that Linux names them vda and vdb. A saved state lists
// them by position, so a new one goes at the end.
inline constexpr uint32_t kImageSlot = 0;
inline constexpr uint32_t kRootDiskSlot = 1;
inline constexpr uint32_t kVsockSlot = 2;
inline constexpr uint32_t kNetSlot = 3;
inline constexpr uint32_t kBalloonSlot = 4;
inline constexpr uint32_t kFirstVolumeSlot = 5;
inline constexpr uint32_t kSlotCount = 13;

// Pins of the I/O APIC.
inline constexpr uint32_t kSerialPin = 4;
inline constexpr uint32_t kFirstVirtioPin = 5;
inline constexpr uint32_t kGenerationIdPin = 23;

constexpr uint64_t to_number(GuestAddress address) {
  return static_cast<uint64_t>(address);
}

// The mapped image begins at the first whole gibibyte above both the hole and RAM.
constexpr GuestAddress image_address(uint64_t memory_size) {
  return kHoleEnd + round_up(memory_size - std::min(memory_size, to_number(kHoleStart)), kGiB);
}

constexpr GuestAddress slot_address(uint32_t slot) {
  return kVirtioStart + slot * kVirtioSlotSize;
}

}  // namespace hutch::vmm
