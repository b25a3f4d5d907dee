#include "sandbox/machine_end.h"

#include "tests/unit/catch.h"

namespace hutch {
namespace {

TEST_CASE("a reboot is orderly unless the console shows that it was a failure") {
  const auto end_after = [](std::string_view console) {
    return describe_end("the guest rebooted", console);
  };
  CHECK(end_after("reboot: Restarting system\r\n").is_orderly);
  CHECK_FALSE(end_after("\n").is_orderly);

  const MachineEnd panic =
      end_after("a\r\n[1.2] Kernel panic - not syncing: VFS: Unable to mount root fs\x1b\r\nb");
  CHECK_FALSE(panic.is_orderly);
  CHECK(panic.reason.starts_with("the guest failed with \"[1.2] Kernel panic"));
  CHECK(panic.reason.find("root=/dev/vda") != std::string::npos);
  CHECK(panic.reason.find('\x1b') == std::string::npos);

  CHECK(describe_end("the guest powered off", "Kernel panic - not syncing: in an old log")
            .is_orderly);
}

}  // namespace
}  // namespace hutch
