#include "service/emulator/real_network.h"

#include "tests/unit/catch.h"

namespace hutch::emulator {
namespace {

TEST_CASE("name servers are asked directly, up to the first that only QEMU can reach") {
  const std::string qemu = "nameserver 10.0.2.3\n";
  CHECK(emulated_resolv_conf("", {}) == qemu);
  CHECK(emulated_resolv_conf("# nameserver 192.0.2.9\nnameserver\nnameserver ::1\n"
                             "nameserver\t192.0.2.1 \nsearch example.com",
                             {}) == "nameserver 192.0.2.1\n" + qemu);
  CHECK(emulated_resolv_conf("nameserver 127.0.0.53\nnameserver 192.0.2.1", {}) == qemu);
  CHECK(emulated_resolv_conf("nameserver 192.0.2.1", {"192.0.2.1"}) == qemu);
}

}  // namespace
}  // namespace hutch::emulator
