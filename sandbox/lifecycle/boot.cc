#include "sandbox/lifecycle/boot.h"

#include "base/fail.h"
#include "base/file.h"
#include "base/size.h"
#include "guest-agent/protocol/machine_types.h"
#include "http/tls.h"
#include "sandbox/asset_files.h"

namespace hutch {
namespace {

// quiet: each byte on the serial console costs a VM exit, so only failures are printed. reboot=t: a
// reboot is a triple fault, which KVM reports. swiotlb=noforce: no device needs bounce buffers.
constexpr const char* kKernelCommandLine =
    "console=ttyS0 quiet reboot=t panic=-1 swiotlb=noforce no_timer_check tsc=reliable";

// A "newc" cpio archive (Documentation/driver-api/early-userspace/buffer-format.rst) of /init and
// the host's root certificates.
Fd make_initramfs(const Path& agent) {
  std::string archive;
  const auto add = [&](std::string_view name, uint32_t mode, std::string_view contents) {
    archive +=
        fmt::format("070701{0:08x}{1:08x}{0:016x}{2:08x}{0:08x}{3:08x}{0:032x}{4:08x}{0:08x}", 0,
                    mode, 1, contents.size(), name.size() + 1);
    archive += name;
    archive.resize(round_up(archive.size() + 1, 4));
    archive += contents;
    archive.resize(round_up(archive.size(), 4));
  };
  std::string program;
  read_asset(agent, [&](Bytes chunk) { program += to_string_view(chunk); });
  add("init", 0100755, program);
  if (const std::optional<Path> roots = http::system_roots_file()) {
    add(kHostRootsFile, 0100644, read_file_if_present(*roots).value_or(""));
  }
  add("TRAILER!!!", 0, "");
  return make_memory_file(archive);
}

}  // namespace

vmm::BootSpec describe_boot(const Assets& assets) {
  return {
      .kernel = open_asset(assets.kernel),
      .initramfs = make_initramfs(assets.agent),
      .command_line = kKernelCommandLine,
  };
}

}  // namespace hutch
