#pragma once

#include <optional>

#include "base/guest_memory.h"
#include "base/mapping.h"
#include "vmm/machine_spec.h"
#include "vmm/machine_state.h"

namespace hutch::vmm {

// A sandbox's image as the guest's ROM, so that all guests run programs from the host's one copy.
class MappedImage {
 public:
  // Maps the image if the saved guest had it mapped, or if that suits a guest that is to boot.
  MappedImage(const MachineSpec& spec, const std::optional<MachineState>& saved);

  // Empty if the image is not mapped.
  GuestMemory::Rom rom() const;

 private:
  GuestAddress start_;
  std::optional<Mapping> mapping_;
};

}  // namespace hutch::vmm
