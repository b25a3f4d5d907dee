#include "vmm/x86/elf_loader.h"

#include <elf.h>

#include <algorithm>
#include <cstring>

#include "base/fail.h"
#include "base/file.h"
#include "base/io.h"
#include "vmm/x86/layout.h"

namespace hutch::vmm {
namespace {

constexpr uint16_t kMaxSegments = 64;

[[noreturn]] void refuse(std::string_view fault) {
  fail(ErrorCode::kBootFailed, "the kernel is damaged or no x86-64 vmlinux: {}", fault);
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
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) {
    refuse("it is not an ELF file");
  }
  if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != EM_X86_64) {
    refuse("it is for another kind of CPU");
  }
  if (header.e_phentsize != sizeof(Elf64_Phdr) || header.e_phnum > kMaxSegments) {
    refuse("its table of segments is malformed");
  }
  return header;
}

void load_segment(int file, const Elf64_Phdr& segment, const GuestMemory& memory) {
  const GuestAddress start{segment.p_paddr};
  if (start < kHighRamStart || start >= kHoleStart || segment.p_filesz > segment.p_memsz) {
    refuse("a segment has a bad address or size");
  }
  const std::optional<MutableBytes> target = memory.slice(start, segment.p_memsz);
  if (!target) {
    fail(ErrorCode::kBootFailed, "the kernel does not fit in the guest's memory");
  }
  read_part(file, segment.p_offset, target->first(segment.p_filesz));
}

}  // namespace

LoadedKernel load_kernel(int file, const GuestMemory& memory) {
  const Elf64_Ehdr header = read_header(file);
  std::vector<Elf64_Phdr> segments(header.e_phnum);
  read_part(file, header.e_phoff, std::as_writable_bytes(std::span(segments)));

  LoadedKernel kernel{.entry = GuestAddress{header.e_entry}, .end = kHighRamStart};
  for (const Elf64_Phdr& segment : segments) {
    if (segment.p_type == PT_LOAD) {
      load_segment(file, segment, memory);
      kernel.end = std::max(kernel.end, GuestAddress{segment.p_paddr + segment.p_memsz});
    }
  }
  if (kernel.entry < kHighRamStart || kernel.entry >= kernel.end) {
    refuse("its entry point is outside its code");
  }
  return kernel;
}

}  // namespace hutch::vmm
