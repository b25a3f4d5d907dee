#include "host/virtualization.h"

#include <cpuid.h>
#include <grp.h>
#include <sys/stat.h>

#include <array>
#include <cstring>

#include "base/fail.h"
#include "base/file.h"

namespace hutch::host {
namespace {

constexpr const char* kKvm = "/dev/kvm";

bool has_cpuid_bit(unsigned leaf, unsigned ecx_bit) {
  unsigned eax = 0;
  unsigned ebx = 0;
  unsigned ecx = 0;
  unsigned edx = 0;
  return __get_cpuid(leaf, &eax, &ebx, &ecx, &edx) != 0 && (ecx & (1U << ecx_bit)) != 0;
}

bool has_vmx() {
  return has_cpuid_bit(1, 5);
}

bool has_svm() {
  return has_cpuid_bit(0x80000001, 2);
}

// The group that may use /dev/kvm, unless that is root's or there is none.
std::optional<std::string> kvm_group() {
  struct stat status{};
  if (::stat(kKvm, &status) != 0 || status.st_gid == 0 || (status.st_mode & S_IWGRP) == 0) {
    return std::nullopt;
  }
  group entry{};
  group* found = nullptr;
  std::array<char, 16384> storage{};
  ::getgrgid_r(status.st_gid, &entry, storage.data(), storage.size(), &found);
  return found != nullptr ? found->gr_name : std::to_string(status.st_gid);
}

std::string permission_remedy() {
  if (const std::optional<std::string> group = kvm_group()) {
    return fmt::format("Run `sudo usermod -aG {} $USER`, then log in again", *group);
  }
  return "Run `sudo setfacl -m u:$USER:rw /dev/kvm`";
}

}  // namespace

bool has_hardware_virtualization() {
  return has_vmx() || has_svm();
}

std::string_view host_kind() {
  return ::access("/sys/firmware/qemu_fw_cfg/by_name/opt/hutch", F_OK) == 0 ? "emulated"
                                                                            : "hardware";
}

std::optional<Problem> find_kvm_problem() {
  if (!has_hardware_virtualization()) {
    return Problem{"this machine has no hardware virtualization (VT-x or AMD-V)",
                   "Use the emulated host: `hutch serve --emulated`, or `./dev emulate CMD`"};
  }
  if (Fd(::open(kKvm, O_RDWR | O_CLOEXEC))) {
    return std::nullopt;
  }
  if (errno == EACCES) {
    return Problem{"this user may not open /dev/kvm", permission_remedy()};
  }
  return Problem{fmt::format("cannot open /dev/kvm: {}", std::strerror(errno)),
                 fmt::format("Run `sudo modprobe {}`, and check that the firmware allows "
                             "virtualization. A container needs `--device /dev/kvm`",
                             has_vmx() ? "kvm_intel" : "kvm_amd")};
}

void require_kvm() {
  if (const std::optional<Problem> problem = find_kvm_problem()) {
    fail(ErrorCode::kUnsupported, "{}. {}", problem->cause, problem->remedy);
  }
}

}  // namespace hutch::host
