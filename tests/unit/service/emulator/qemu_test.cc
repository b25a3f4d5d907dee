#include "service/emulator/qemu.h"
#include "tests/unit/catch.h"

namespace hutch::emulator {
namespace {

TEST_CASE("a comma in a folder's name does not start another of QEMU's options") {
  const std::vector<std::string> line = qemu_command_line({.shares = {"/a,readonly=off"}});
  const auto share = std::ranges::find(line, "-fsdev");
  REQUIRE(share != line.end());
  CHECK_THAT(share[1],
             Catch::Matchers::StartsWith("local,id=share00,path=/a,,readonly=off,readonly=on"));
}

}  // namespace
}  // namespace hutch::emulator
