#include "vmm/mapped_image.h"

#include <algorithm>

#include "base/erofs.h"
#include "base/file.h"
#include "vmm/x86/layout.h"

namespace hutch::vmm {
namespace {

// Linux adds device memory in pieces of this size (check_pfn_span()).
constexpr uint64_t kImageAlignment = 2 * kMiB;

// The guest's page structures for the image take 1/64 of its size, so at most 1/32 of RAM.
constexpr uint64_t kMaxImageBytesPerRamByte = 2;

bool suits_guest(int image, const MachineSpec& spec) {
  return file_size(image) <= spec.memory_size * kMaxImageBytesPerRamByte &&
         is_mappable_erofs(image);
}

}  // namespace

MappedImage::MappedImage(const MachineSpec& spec, const std::optional<MachineState>& saved)
    : start_(image_address(spec.memory_size)) {
  const auto image = std::ranges::find(spec.file_disks, kImageSlot, &FileDiskSpec::slot);
  // In a bare machine, the image's slot has a drive of the user's.
  if (spec.is_bare() || image == spec.file_disks.end()) {
    return;
  }
  if (saved ? saved->has_mapped_image : suits_guest(image->file.get(), spec)) {
    mapping_ = Mapping::of_file(image->file.get(), kImageAlignment);
  }
}

GuestMemory::Rom MappedImage::rom() const {
  return {start_, mapping_ ? mapping_->bytes() : Bytes()};
}

}  // namespace hutch::vmm
