#include "vmm/x86/long_mode.h"

#include <asm/processor-flags.h>

#include <array>

#include "vmm/x86/layout.h"
#include "vmm/x86/msrs.h"

namespace hutch::vmm {
namespace {

constexpr uint64_t kEferLongModeEnabled = 1 << 8;
constexpr uint64_t kEferLongModeActive = 1 << 10;

// The boot protocol wants flat code at selector 0x10 and flat data at 0x18.
constexpr std::array<uint64_t, 4> kDescriptors{0, 0, 0x00af9b000000ffff, 0x00cf93000000ffff};
constexpr kvm_segment kCodeSegment{
    .limit = 0xffffffff, .selector = 0x10, .type = 0xb, .present = 1, .s = 1, .l = 1, .g = 1};
constexpr kvm_segment kDataSegment{
    .limit = 0xffffffff, .selector = 0x18, .type = 0x3, .present = 1, .db = 1, .s = 1, .g = 1};

// One table for each of the two upper levels, and then one of 2 MiB pages for each gibibyte.
void write_page_tables(const GuestMemory& memory) {
  constexpr uint64_t kPresentWritable = 0x3;
  constexpr uint64_t kLargePage = 0x80;
  const GuestAddress gibibytes = kPageTables + kPageSize;
  const GuestAddress pages = gibibytes + kPageSize;
  const auto set_entry = [&](GuestAddress table, uint64_t index, uint64_t target) {
    memory.write(table + index * sizeof target, bytes_of(target | kPresentWritable));
  };

  set_entry(kPageTables, 0, to_number(gibibytes));
  for (uint64_t index = 0; index < to_number(kHoleStart) / kGiB; ++index) {
    set_entry(gibibytes, index, to_number(pages + index * kPageSize));
  }
  for (uint64_t index = 0; index < to_number(kHoleStart) / (2 * kMiB); ++index) {
    set_entry(pages, index, (index * 2 * kMiB) | kLargePage);
  }
}

}  // namespace

void set_up_as_firmware(const Vcpu& vcpu) {
  constexpr Msr kFastStringsEnabled{.index = 0x1a0, .value = 1};
  constexpr Msr kAllMemoryWriteBack{.index = 0x2ff, .value = 1 << 11 | 6};
  write_msrs(vcpu, std::array{kFastStringsEnabled, kAllMemoryWriteBack});
}

void enter_long_mode(const Vcpu& vcpu, GuestAddress entry, const GuestMemory& memory) {
  memory.write(kGdt, bytes_of(kDescriptors));
  write_page_tables(memory);

  kvm_sregs special{};
  kvm_call(vcpu.fd(), KVM_GET_SREGS, &special, "read a vCPU's special registers");
  special.gdt = {.base = to_number(kGdt), .limit = sizeof kDescriptors - 1};
  special.cs = kCodeSegment;
  for (kvm_segment* segment : {&special.ds, &special.es, &special.fs, &special.gs, &special.ss}) {
    *segment = kDataSegment;
  }
  special.cr0 = X86_CR0_PE | X86_CR0_ET | X86_CR0_PG;
  special.cr3 = to_number(kPageTables);
  special.cr4 = X86_CR4_PAE;
  special.efer = kEferLongModeEnabled | kEferLongModeActive;
  kvm_call(vcpu.fd(), KVM_SET_SREGS, &special, "set a vCPU's special registers");

  const kvm_regs registers{
      .rsi = to_number(kBootParams), .rip = to_number(entry), .rflags = X86_EFLAGS_FIXED};
  kvm_call(vcpu.fd(), KVM_SET_REGS, &registers, "set a vCPU's registers");
}

}  // namespace hutch::vmm
