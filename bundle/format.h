#pragma once

#include <cstdint>

// A bundle is the loader, then the other members, and then an Index. The loader includes this
// header, and has no standard library.
namespace hutch::bundle {

// A program that runs from a bundle names the members as if the bundle were an installation's
// folder. A member is started by executing kOwnFile with such a name, like
// /proc/self/exe/hutch-vmm, as argv[0].
inline constexpr char kOwnFile[] = "/proc/self/exe";

inline constexpr uint64_t kAlignment = 4096;
inline constexpr uint64_t kMagic = 0x314e4248'43545548;  // "HUTCHBN1"

struct Member {
  // Below the folder, such as "assets/vmlinux". Both texts end in NUL.
  char name[96];
  // Of the contents, before they were compressed.
  char hash[40];
  uint64_t offset;
  uint64_t size;
  // A zstd frame, or else a program, which is mapped from where it lies.
  uint64_t is_compressed;
};

struct Index {
  // The loader and `hutch` come first.
  Member members[8];
  uint64_t magic;
};

}  // namespace hutch::bundle
