#include "vmm/x86/kernel_loader.h"

#include <elf.h>

#include <algorithm>
#include <cstring>

#include "base/fail.h"
#include "base/file.h"
#include "base/file_format.h"
#include "base/io.h"
#include "base/size.h"
#include "vmm/x86/layout.h"

namespace hutch::vmm {
namespace {

constexpr uint16_t kMaxSegments = 64;

// Documentation/arch/x86/boot.rst has these.
constexpr uint64_t kSetupHeaderOffset = offsetof(boot_params, hdr);
constexpr uint32_t kSetupHeaderMagic = 0x53726448;  // "HdrS"
constexpr uint16_t kOldestBootProtocol = 0x020c;
constexpr uint64_t kSectorSize = 512;
constexpr uint64_t kEntry64Offset = 0x200;
constexpr setup_header kHeaderOfVmlinux{.boot_flag = 0xaa55,
                                        .header = kSetupHeaderMagic,
                                        .version = 0x020f,
                                        .initrd_addr_max = 0x7fffffff,
                                        .kernel_alignment = 16 * kMiB,
                                        .cmdline_size = 2047};

[[noreturn]] void refuse(std::string_view fault) {
  fail(ErrorCode::kBootFailed, "cannot boot the kernel: {}", fault);
}

void read_part(int file, uint64_t offset, MutableBytes target) {
  const uint64_t size = file_size(file);
  if (offset > size || target.size() > size - offset) {
    refuse("it is cut short");
  }
  read_at(file, offset, target);
}

Elf64_Ehdr read_header(int file) {
  Elf64_Ehdr header{};
  read_part(file, 0, mutable_bytes_of(header));
  if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != EM_X86_64) {
    refuse("it is for another kind of CPU");
  }
  if (header.e_phentsize != sizeof(Elf64_Phdr) || header.e_phnum > kMaxSegments) {
    refuse("its table of segments is malformed");
  }
  return header;
}

MutableBytes room_for_kernel(GuestAddress start, uint64_t size, const GuestMemory& memory) {
  if (start < kHighRamStart || start >= kHoleStart) {
    refuse("it has a bad address");
  }
  const std::optional<MutableBytes> room = memory.slice(start, size);
  if (!room) {
    refuse(fmt::format("it does not fit in the guest's memory, since it needs {} from {} on",
                       format_size(size), format_size(to_number(start))));
  }
  return *room;
}

void load_segment(int file, const Elf64_Phdr& segment, const GuestMemory& memory) {
  if (segment.p_filesz > segment.p_memsz) {
    refuse("a segment has a bad size");
  }
  const MutableBytes room = room_for_kernel(GuestAddress{segment.p_paddr}, segment.p_memsz, memory);
  read_part(file, segment.p_offset, room.first(segment.p_filesz));
}

LoadedKernel load_vmlinux(int file, const GuestMemory& memory) {
  const Elf64_Ehdr header = read_header(file);
  std::vector<Elf64_Phdr> segments(header.e_phnum);
  read_part(file, header.e_phoff, std::as_writable_bytes(std::span(segments)));
  LoadedKernel kernel{.entry = GuestAddress{header.e_entry},
                      .start = kHoleStart,
                      .end = kHighRamStart,
                      .header = kHeaderOfVmlinux};
  for (const Elf64_Phdr& segment : segments) {
    if (segment.p_type == PT_INTERP) {
      refuse("it is an ordinary program");
    }
    if (segment.p_type == PT_LOAD) {
      load_segment(file, segment, memory);
      kernel.start = std::min(kernel.start, GuestAddress{segment.p_paddr});
      kernel.end = std::max(kernel.end, GuestAddress{segment.p_paddr + segment.p_memsz});
    }
  }
  if (kernel.entry < kernel.start || kernel.entry >= kernel.end) {
    refuse("its entry point is outside its code");
  }
  return kernel;
}

// The real-mode code at the start of the file is left out.
LoadedKernel load_bzimage(int file, const setup_header& header, const GuestMemory& memory) {
  if (header.version < kOldestBootProtocol) {
    refuse("it is older than Linux 3.8");
  }
  if ((header.xloadflags & XLF_KERNEL_64) == 0) {
    refuse("it is for 32-bit x86");
  }
  const uint64_t offset = (1 + (header.setup_sects == 0 ? 4 : header.setup_sects)) * kSectorSize;
  // The header counts in units of 16 bytes, and rounds up.
  const uint64_t size = file_size(file) - std::min(file_size(file), offset);
  if (size <= kEntry64Offset || round_up(size, 16) < uint64_t{header.syssize} * 16) {
    refuse("it is cut short");
  }
  const GuestAddress start{header.pref_address};
  const MutableBytes room =
      room_for_kernel(start, std::max<uint64_t>(size, header.init_size), memory);
  read_part(file, offset, room.first(size));
  return {.entry = start + kEntry64Offset,
          .start = start,
          .end = start + room.size(),
          .header = header};
}

[[noreturn]] void refuse_format(int file) {
  const std::optional<FileFormat> format = recognize_format(file);
  refuse(fmt::format("it is {}neither a bzImage nor a vmlinux",
                     format ? fmt::format("{}, and so ", format->description) : ""));
}

}  // namespace

LoadedKernel load_kernel(int file, const GuestMemory& memory) {
  boot_params head{};
  check(::pread(file, &head, kSetupHeaderOffset + sizeof head.hdr, 0), "read the kernel");
  if (std::memcmp(&head, ELFMAG, SELFMAG) == 0) {
    return load_vmlinux(file, memory);
  }
  if (head.hdr.header != kSetupHeaderMagic) {
    refuse_format(file);
  }
  return load_bzimage(file, head.hdr, memory);
}

}  // namespace hutch::vmm
