#include "vmm/mapped_image.h"

#include <vector>

#include "base/erofs.h"
#include "base/file.h"
#include "vmm/x86/layout.h"

namespace hutch::vmm {
namespace {

// Linux adds device memory in pieces of this size (check_pfn_span()).
constexpr uint64_t kImageAlignment = 2 * kMiB;

// The guest's page structures for the image take 1/64 of its size, so at most 1/32 of RAM.
constexpr uint64_t kMaxImageBytesPerRamByte = 2;

bool suits_guest(std::span<const int> files, const MachineSpec& spec) {
  uint64_t size = 0;
  for (const int file : files) {
    size += file_size(file);
  }
  return size <= spec.memory_size * kMaxImageBytesPerRamByte && is_mappable_erofs(files.front());
}

}  // namespace

MappedImage::MappedImage(const MachineSpec& spec, const std::optional<MachineState>& saved)
    : start_(image_address(spec.memory_size)) {
  std::vector<int> files;
  for (const FileDiskSpec& disk : spec.file_disks) {
    if (disk.slot == kImageSlot) {
      files.push_back(disk.file.get());
    }
  }
  // In a bare machine, the image's slot has a drive of the user's.
  if (spec.is_bare() || files.empty()) {
    return;
  }
  if (saved ? saved->has_mapped_image : suits_guest(files, spec)) {
    mapping_ = Mapping::of_files(files, kImageAlignment);
  }
}

GuestMemory::Rom MappedImage::rom() const {
  return {start_, mapping_ ? mapping_->bytes() : Bytes()};
}

}  // namespace hutch::vmm
