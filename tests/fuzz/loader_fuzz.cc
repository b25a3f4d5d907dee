// The kernel loader against any file.

#include <asm/bootparam.h>
#include <elf.h>

#include "base/file.h"
#include "base/mapping.h"
#include "hutch/error.h"
#include "tests/fuzz/fuzz.h"
#include "vmm/x86/layout.h"
#include "vmm/x86/linux.h"

namespace hutch::fuzz {
namespace {

constexpr uint32_t kMemorySize = 8 * kMiB;

std::string any_bzimage(Input& input) {
  const boot_params setup{.hdr = {.setup_sects = input.usually_below<uint8_t>(8),
                                  .syssize = input.usually_below<uint32_t>(64),
                                  .header = 0x53726448,
                                  .version = 0x020f,
                                  .initrd_addr_max = input.usually_below<uint32_t>(2 * kMemorySize),
                                  .xloadflags = XLF_KERNEL_64,
                                  .cmdline_size = input.usually_below<uint32_t>(4096),
                                  .pref_address = input.usually_below<uint64_t>(kMemorySize),
                                  .init_size = input.usually_below<uint32_t>(2 * kMiB)}};
  return input.damage(std::string(to_string_view(bytes_of(setup))) + std::string(1024, 'x'));
}

std::string any_vmlinux(Input& input) {
  const Elf64_Ehdr header{
      .e_ident = {0x7f, 'E', 'L', 'F', ELFCLASS64},
      .e_machine = EM_X86_64,
      .e_entry = kMiB,
      .e_phoff = sizeof(Elf64_Ehdr),
      .e_phentsize = sizeof(Elf64_Phdr),
      .e_phnum = static_cast<uint16_t>(1 + input.below(3)),
  };
  std::string file(to_string_view(bytes_of(header)));
  for (uint16_t index = 0; index < header.e_phnum; ++index) {
    const Elf64_Phdr segment{
        .p_type = PT_LOAD,
        .p_offset = input.usually_below<uint64_t>(64),
        .p_paddr = index == 0 ? kMiB : input.usually_below<uint64_t>(kMemorySize),
        .p_filesz = input.usually_below<uint64_t>(64),
        .p_memsz = input.usually_below<uint64_t>(2 * kMiB),
    };
    file += to_string_view(bytes_of(segment));
  }
  return input.damage(file);
}

}  // namespace

void run(Input& input) {
  const Mapping ram = Mapping::anonymous(kMemorySize);
  const GuestMemory memory({{GuestAddress{0}, ram.bytes()}});
  const vmm::BootSpec boot{
      .kernel = make_memory_file(input.one_in(2) ? any_bzimage(input) : any_vmlinux(input)),
      .initramfs = make_memory_file(input.text(input.below(16))),
      .command_line = std::string(input.below(2100), 'x'),
  };
  try {
    const GuestAddress entry =
        vmm::load_linux(boot, 1 + input.below(vmm::kMaxVcpus), memory, input.one_in(2));
    require(memory.slice(entry, 1).has_value());
  } catch (const Error& error) {
    require(error.code() == ErrorCode::kBootFailed || error.code() == ErrorCode::kLimitExceeded);
  }
}

}  // namespace hutch::fuzz
