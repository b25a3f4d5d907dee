// hutch-loader: the program at the start of a bundle. It maps one of the bundle's static programs
// as the kernel would have, and jumps to it. So nothing is unpacked, the home may be noexec, and
// all launches share those programs' pages. It has no C library, whose start would slow each
// monitor's.

#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "bundle/format.h"

namespace hutch::bundle {
namespace {

constexpr uint16_t kMaxSegments = 32;
constexpr int kHutchFailed = 125;

// Returns the negated errno on failure.
long call(long number, auto first, auto second, auto third, long fourth = 0, long fifth = 0,
          long sixth = 0) {
  register long r10 asm("r10") = fourth;
  register long r8 asm("r8") = fifth;
  register long r9 asm("r9") = sixth;
  asm volatile("syscall"
               : "+a"(number)
               : "D"(first), "S"(second), "d"(third), "r"(r10), "r"(r8), "r"(r9)
               : "rcx", "r11", "memory");
  return number;
}

template <uint64_t Size>
void require(bool condition, const char (&message)[Size]) {
  if (!condition) {
    call(SYS_write, STDERR_FILENO, &message[0], Size - 1);
    call(SYS_exit_group, kHutchFailed, 0, 0);
  }
}

void require_whole(bool condition) {
  require(condition, "hutch: this bundle is cut short, stripped or damaged; copy it again\n");
}

void read_at(long file, uint64_t offset, void* target, long size) {
  require_whole(call(SYS_pread64, file, target, size, static_cast<long>(offset)) == size);
}

// What follows `prefix` in `text`, or null.
const char* after(const char* prefix, const char* text) {
  while (*prefix != '\0' && *prefix == *text) {
    ++prefix;
    ++text;
  }
  return *prefix == '\0' ? text : nullptr;
}

const Member& choose_program(const Index& index, const char* argv0) {
  const char* const below = argv0 == nullptr ? nullptr : after(kOwnFile, argv0);
  for (const Member& member : index.members) {
    const char* const rest =
        below != nullptr && *below == '/' ? after(member.name, below + 1) : nullptr;
    if (rest != nullptr && *rest == '\0') {
      call(SYS_prctl, PR_SET_NAME, &member.name[0], 0);
      return member;
    }
  }
  return index.members[1];
}

uint64_t page_of(uint64_t address) {
  return address & ~(kAlignment - 1);
}

uint64_t map(uint64_t address, uint64_t size, long access, long flags, long file, uint64_t offset) {
  const long result =
      call(SYS_mmap, address, size, access, MAP_PRIVATE | flags, file, static_cast<long>(offset));
  require(result >= 0, "hutch: cannot map this bundle's program\n");
  return result;
}

void map_segment(long file, const Member& program, const Elf64_Phdr& segment, uint64_t base) {
  const long access = PROT_READ | ((segment.p_flags & PF_W) != 0 ? PROT_WRITE : 0) |
                      ((segment.p_flags & PF_X) != 0 ? PROT_EXEC : 0);
  const uint64_t start = page_of(base + segment.p_vaddr);
  uint64_t end = base + segment.p_vaddr + segment.p_filesz;
  map(start, end - start, access, MAP_FIXED, file, program.offset + page_of(segment.p_offset));
  // The zeros after the data begin in its last page. The pages after that are zeros already.
  for (; segment.p_memsz > segment.p_filesz && end != page_of(end); ++end) {
    *reinterpret_cast<volatile char*>(end) = 0;
  }
}

// Returns the address of the program's ELF header.
uint64_t map_program(long file, const Member& program) {
  Elf64_Ehdr header;
  Elf64_Phdr segments[kMaxSegments];
  read_at(file, program.offset, &header, sizeof header);
  require_whole(header.e_type == ET_DYN && header.e_phnum <= kMaxSegments);
  read_at(file, program.offset + header.e_phoff, segments, header.e_phnum * sizeof segments[0]);
  uint64_t size = 0;
  for (const Elf64_Phdr* segment = segments; segment < segments + header.e_phnum; ++segment) {
    size = segment->p_type == PT_LOAD ? segment->p_vaddr + segment->p_memsz : size;
  }
  const uint64_t base = map(0, size, PROT_READ | PROT_WRITE, MAP_ANONYMOUS, -1, 0);
  for (const Elf64_Phdr* segment = segments; segment < segments + header.e_phnum; ++segment) {
    if (segment->p_type == PT_LOAD) {
      map_segment(file, program, *segment, base);
    }
  }
  return base;
}

// The stack has argc, the arguments, the environment and the auxiliary vector, from which the C
// library learns where its program is (System V ABI for x86-64, 3.4.1).
void describe_program(uint64_t* stack, uint64_t base) {
  const auto& header = *reinterpret_cast<const Elf64_Ehdr*>(base);
  uint64_t* entry = stack + stack[0] + 2;
  while (*entry++ != 0) {
  }
  for (; entry[0] != AT_NULL; entry += 2) {
    entry[1] = entry[0] == AT_PHDR    ? base + header.e_phoff
               : entry[0] == AT_PHNUM ? header.e_phnum
               : entry[0] == AT_ENTRY ? base + header.e_entry
                                      : entry[1];
  }
}

}  // namespace

// Returns the program's entry point.
extern "C" [[gnu::used, gnu::visibility("hidden")]] uint64_t load_program(uint64_t* stack) {
  const long file = call(SYS_open, &kOwnFile[0], O_RDONLY, 0);
  require(file >= 0, "hutch: a bundle needs /proc, and permission to read itself\n");
  Index index;
  read_at(file, call(SYS_lseek, file, 0L, SEEK_END) - sizeof index, &index, sizeof index);
  require_whole(index.magic == kMagic);
  const uint64_t base = map_program(file, choose_program(index, reinterpret_cast<char*>(stack[1])));
  call(SYS_close, file, 0, 0);
  describe_program(stack, base);
  return base + reinterpret_cast<const Elf64_Ehdr*>(base)->e_entry;
}

// The program gets the kernel's stack, and in %rdx no function to call at its exit.
asm(R"(
  .text
  .globl _start
_start:
  mov %rsp, %rdi
  call load_program
  xor %edx, %edx
  jmp *%rax
)");

}  // namespace hutch::bundle
