#include "vmm/x86/linux.h"

#include <asm/bootparam.h>

#include "base/codec.h"
#include "base/fail.h"
#include "base/file.h"
#include "base/io.h"
#include "base/random.h"
#include "vmm/x86/acpi.h"
#include "vmm/x86/device_tree.h"
#include "vmm/x86/kernel_loader.h"
#include "vmm/x86/layout.h"

namespace hutch::vmm {
namespace {

constexpr uint32_t kRamType = 1;

void describe_ram(const GuestMemory& memory, boot_params& params) {
  const auto add = [&](GuestAddress start, GuestAddress end) {
    params.e820_table[params.e820_entries++] = {
        .addr = to_number(start), .size = to_number(end) - to_number(start), .type = kRamType};
  };
  add(GuestAddress{0}, kLowRamEnd);
  for (const GuestMemory::Region& region : memory.regions()) {
    add(std::max(region.start, kHighRamStart), region.start + region.bytes.size());
  }
}

void load_command_line(const std::string& text, const GuestMemory& memory, setup_header& header) {
  const uint64_t most =
      std::min<uint64_t>(header.cmdline_size, to_number(kSetupData) - to_number(kCommandLine) - 1);
  if (text.size() > most) {
    fail(ErrorCode::kLimitExceeded, "the kernel's command line is longer than {} bytes", most);
  }
  memory.write(kCommandLine, to_bytes(text));
  header.cmd_line_ptr = to_number(kCommandLine);
}

void load_initramfs(int file, GuestAddress kernel_end, const GuestMemory& memory,
                    setup_header& header) {
  // The kernel keeps its first page tables and its heap just past its own end.
  const GuestAddress start{round_up(to_number(kernel_end), 2 * kMiB) + 2 * kMiB};
  const std::optional<MutableBytes> target = memory.slice(start, file_size(file));
  if (!target || to_number(start) + target->size() > header.initrd_addr_max) {
    fail(ErrorCode::kBootFailed, "the initramfs of {} does not fit in the guest's memory",
         format_size(file_size(file)));
  }
  read_at(file, 0, *target);
  header.ramdisk_image = to_number(start);
  header.ramdisk_size = target->size();
}

// Puts an entry at the front of the list of setup_data, and returns the next free address.
GuestAddress add_setup_data(GuestAddress address, uint32_t type, const std::string& data,
                            const GuestMemory& memory, setup_header& header) {
  const uint64_t next = header.setup_data;
  const std::string entry = encode(next, type, data);
  memory.write(address, to_bytes(entry));
  header.setup_data = to_number(address);
  return address + round_up(entry.size(), kPageSize);
}

std::string random_seed() {
  std::string seed(32, '\0');
  fill_random(to_mutable_bytes(seed));
  return seed;
}

// A kernel that is given both descriptions finds each device twice. A vmlinux has this name only
// with CONFIG_OF (arch/x86/kernel/devicetree.c). A bzImage hides it, and is taken to be a PC's.
bool reads_device_tree(const LoadedKernel& kernel, const GuestMemory& memory) {
  const MutableBytes loaded =
      memory.slice(kernel.start, to_number(kernel.end) - to_number(kernel.start)).value();
  return ::memmem(loaded.data(), loaded.size(), kIoApicName.data(), kIoApicName.size()) != nullptr;
}

}  // namespace

GuestAddress load_linux(const BootSpec& boot, uint32_t vcpu_count, const GuestMemory& memory,
                        bool is_bare) {
  const LoadedKernel kernel = load_kernel(boot.kernel.get(), memory);

  boot_params params{};
  params.hdr = kernel.header;
  params.hdr.type_of_loader = 0xff;
  params.hdr.setup_data = 0;
  describe_ram(memory, params);
  load_command_line(boot.command_line, memory, params.hdr);
  if (boot.initramfs) {
    load_initramfs(boot.initramfs.get(), kernel.end, memory, params.hdr);
  }
  const GuestAddress next =
      add_setup_data(kSetupData, SETUP_RNG_SEED, random_seed(), memory, params.hdr);
  if (!is_bare || reads_device_tree(kernel, memory)) {
    add_setup_data(next, SETUP_DTB, make_device_tree(vcpu_count, memory.rom()), memory, params.hdr);
  } else {
    memory.write(kAcpiTables, to_bytes(make_acpi_tables(vcpu_count)));
    params.acpi_rsdp_addr = to_number(kAcpiTables);
  }
  memory.write(kBootParams, bytes_of(params));
  return kernel.entry;
}

}  // namespace hutch::vmm
