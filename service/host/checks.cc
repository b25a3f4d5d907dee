#include "service/host/checks.h"

#include <sys/resource.h>

#include <algorithm>
#include <cstring>

#include "base/fail.h"
#include "base/privileges.h"
#include "base/text.h"
#include "bundle/reader.h"
#include "devices/block/io_ring.h"
#include "network/link/link_pool.h"
#include "sandbox/prerequisites.h"
#include "service/emulator/confinement.h"
#include "service/emulator/emulated_host.h"
#include "service/host/cgroup.h"
#include "service/host/warnings.h"

namespace hutch::host {
namespace {

namespace fs = std::filesystem;

constexpr const char* kReinstall = "Run `./dev build`, or install Hutch again";

Check check_that(std::string name, const std::function<void()>& require, std::string finding) {
  return run_check(std::move(name), [&] {
    require();
    return finding;
  });
}

// Sets up an io_uring in the same way as a monitor.
void make_io_ring() {
  raise_limit(RLIMIT_MEMLOCK);
  EventLoop loop;
  const devices::IoRing ring(loop);
}

Check check_cgroup() {
  constexpr const char* kRemedy =
      "Give the service a cgroup, as with `systemd-run --user --scope -p Delegate=yes hutch "
      "serve`, or name one in HUTCH_CGROUP";
  try {
    if (const std::optional<Path> cgroup = find_delegated_cgroup()) {
      return {"cgroup", Verdict::kOk, "in " + cgroup->native()};
    }
    return {"cgroup", Verdict::kWarning,
            "none for a service that is started from here, where no cgroup is delegated", kRemedy};
  } catch (const Error& error) {
    return {"cgroup", Verdict::kWarning, error.what(), kRemedy};
  }
}

Check check_files(std::string name, std::initializer_list<Path> files) {
  for (const Path& file : files) {
    if (::access(file.c_str(), R_OK) != 0) {
      return {std::move(name), Verdict::kFailed,
              fmt::format("cannot read {}: {}", file.native(), std::strerror(errno)), kReinstall};
    }
  }
  return {std::move(name), Verdict::kOk, files.begin()->parent_path()};
}

Check check_images(const Assets& assets) {
  const std::vector<std::string> names = assets.image_names();
  if (names.empty()) {
    return {"images", Verdict::kFailed, "none in " + assets.images.native(), kReinstall};
  }
  if (std::ranges::find(names, "default") == names.end()) {
    return {"images", Verdict::kWarning, join(names, ", ") + ", but no default", kReinstall};
  }
  return {"images", Verdict::kOk, join(names, ", ")};
}

std::vector<Check> check_direct_host(const Assets& assets, bool needs_network) {
  const Check namespaces = check_that(
      "user namespaces", [&] { require_namespaces(assets); }, "a monitor confines itself");
  std::vector<Check> checks{
      {"virtualization", Verdict::kOk, std::string(emulator::host_kind())},
      check_that("/dev/kvm", require_kvm, "open to this user"),
      check_that("host kernel", require_recent_kernel, kernel_release()),
      namespaces,
      check_that("io_uring", make_io_ring, "allowed"),
      check_that("seccomp", require_seccomp, "available"),
  };
  // A network needs namespaces too, and one cause gets one message.
  if (needs_network && namespaces.verdict == Verdict::kOk) {
    const auto make_link = [&] { network::LinkPool(assets.network_helper, 0).take(); };
    checks.push_back(check_that("network", make_link, "a sandbox can have one"));
  }
  checks.push_back(check_cgroup());
  std::ranges::move(warn_about_kernel(), std::back_inserter(checks));
  return checks;
}

// The emulated host brings its own kernel, so this machine's does not matter.
std::vector<Check> check_emulating_host() {
  const Path emulator = emulator::emulator_directory();
  return {
      {"virtualization", Verdict::kWarning,
       "no VT-x or AMD-V, so sandboxes run on an emulated host, slowly",
       "For full speed and isolation, use bare metal or turn on nested virtualization"},
      check_files("emulator", {emulator / "qemu-system-x86_64", emulator / "vmlinux",
                               emulator / "initramfs", executable_directory() / "hutch-emulator"}),
      check_that("confinement", emulator::require_landlock, "QEMU can be confined")};
}

}  // namespace

Check run_check(std::string name, const std::function<std::string()>& attempt) {
  try {
    return {name, Verdict::kOk, attempt()};
  } catch (const std::exception& error) {
    // fail_on_host() writes "CAUSE. REMEDY".
    const std::string message = error.what();
    const size_t end_of_cause = message.find(". ");
    return {name, Verdict::kFailed, message.substr(0, end_of_cause),
            end_of_cause == std::string::npos ? "" : message.substr(end_of_cause + 2)};
  }
}

std::vector<Check> check_this_machine(const Path& home, bool needs_network) {
  const Assets assets = Assets::installed();
  const bool is_bundle = bundle::is_inside(assets.monitor);
  std::vector<Check> checks = has_hardware_virtualization() || is_bundle
                                  ? check_direct_host(assets, needs_network)
                                  : check_emulating_host();
  if (is_bundle) {
    checks.push_back({"bundle", Verdict::kOk, "with the image " + assets.image_names().at(0)});
  } else {
    checks.push_back(
        check_files("programs", {assets.monitor, assets.agent, assets.network_helper}));
    checks.push_back(check_files("guest kernel and disk", {assets.kernel, assets.blank_disk}));
    checks.push_back(check_images(assets));
  }
  std::ranges::move(warn_about_home(home), std::back_inserter(checks));
  return checks;
}

}  // namespace hutch::host
