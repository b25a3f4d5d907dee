#include "sandbox/machine_end.h"

#include <array>

#include "base/fail.h"
#include "base/text.h"
#include "sandbox/halt_reason.h"

namespace hutch {
namespace {

struct Symptom {
  // What Linux, or a distribution's initrd, prints.
  std::string_view text;
  std::string_view advice;
};

constexpr std::string_view kPanic = "Kernel panic - not syncing";
constexpr std::string_view kInitrdPanic = "Rebooting automatically due to panic=";

// The first that is found counts.
constexpr auto kSymptoms = std::to_array<Symptom>({
    {"System is deadlocked on memory", "Give it more memory"},
    {"Initramfs unpacking failed", "The initrd is damaged, or needs more memory"},
    {"VFS: Unable to mount root fs",
     "Give it a drive, and an argument such as root=/dev/vda. A distribution's kernel needs its "
     "initrd too, and any kernel needs CONFIG_VIRTIO_MMIO, with CONFIG_ACPI or CONFIG_OF"},
    {"Gave up waiting for root",
     "The first drive is /dev/vda, and the initrd needs the modules virtio_mmio and virtio_blk"},
    {"No working init found",
     "The root has no init. If the drive has partitions, try root=/dev/vda1"},
    {kInitrdPanic,
     "The initrd could not start the root. Give it an argument such as root=/dev/vda, or "
     "root=/dev/vda1 for a partition"},
    {kPanic, "The console has the rest"},
});

std::string_view line_around(std::string_view text, size_t position) {
  const size_t start = text.rfind('\n', position) + 1;
  return trim(text.substr(start, text.find('\n', position) - start)).substr(0, 300);
}

}  // namespace

MachineEnd describe_end(std::string reason, std::string_view console) {
  // Under panic=-1 a failure ends in a reboot, and only the console tells the two apart.
  const bool has_failed =
      console.find(kPanic) != console.npos || console.find(kInitrdPanic) != console.npos;
  if (has_failed && !is_guest_power_off(reason)) {
    for (const Symptom& symptom : kSymptoms) {
      if (const size_t position = console.find(symptom.text); position != console.npos) {
        return {.reason = fmt::format("the guest failed with {}. {}",
                                      quote(line_around(console, position)), symptom.advice)};
      }
    }
  }
  if (is_guest_reboot(reason) && trim(console).empty()) {
    return {.reason =
                fmt::format("the kernel crashed before it printed anything. {}", kWhyNoOutput)};
  }
  const bool is_orderly = is_guest_power_off(reason) || is_guest_reboot(reason);
  return {.is_orderly = is_orderly, .reason = std::move(reason)};
}

}  // namespace hutch
