#include "sandbox/machine_options.h"

#include <fcntl.h>

#include "base/fail.h"
#include "base/file.h"
#include "hutch/shape.h"
#include "sandbox/drive.h"
#include "sandbox/given_tap.h"
#include "sandbox/shape.h"
#include "vmm/x86/layout.h"

namespace hutch {
namespace {

// reboot=t makes a reboot a triple fault, which KVM reports. The machine has no PIT or HPET for
// Linux to check its timer interrupt and TSC against. The last two make a kernel that cannot boot
// say so, and end.
constexpr std::string_view kNeededArguments =
    "console=ttyS0 reboot=t no_timer_check tsc=reliable earlyprintk=ttyS0 panic=-1";
// Drives take the image's slot, and then the volumes' slots.
constexpr size_t kMaxDrives = 1 + vmm::kSlotCount - vmm::kFirstVolumeSlot;

}  // namespace

vmm::MachineSpec describe_machine(const MachineOptions& options) {
  const Shape shape = checked_shape({.cpus = options.cpus, .memory = options.memory});
  if (options.drives.size() > kMaxDrives) {
    fail(ErrorCode::kLimitExceeded, "a machine has at most {} drives", kMaxDrives);
  }
  vmm::MachineSpec spec{.vcpu_count = shape.cpus, .memory_size = shape.memory};
  spec.boot = {
      .kernel = open_file(options.kernel, O_RDONLY),
      .initramfs = options.initrd.empty() ? Fd() : open_file(options.initrd, O_RDONLY),
      .command_line = fmt::format("{} {}", kNeededArguments, options.arguments),
  };
  for (const MachineOptions::Drive& drive : options.drives) {
    const auto index = static_cast<uint32_t>(spec.file_disks.size());
    spec.file_disks.push_back({
        .slot = index == 0 ? vmm::kImageSlot : vmm::kFirstVolumeSlot + index - 1,
        .file = open_drive(drive),
        .read_only = drive.read_only,
    });
  }
  if (!options.tap.empty()) {
    spec.tap = open_tap(options.tap);
  }
  return spec;
}

}  // namespace hutch
