#pragma once

#include "tests/unit/virtio/echo_device.h"
#include "tests/unit/virtio/fake_driver.h"

namespace hutch::virtio {

struct EchoRig {
  EchoRig() {
    auto echo = std::make_unique<EchoDevice>();
    device = echo.get();
    driver.slot().plug(std::move(echo));
  }

  bool echoes(const std::string& text = "ping") {
    driver.submit(0, {{text}, {text.size()}});
    return driver.wait_used(0).written == text;
  }

  bool needs_reset() { return (driver.read(VIRTIO_MMIO_STATUS) & Status::kNeedsReset) != 0; }

  EventLoop loop;
  FakeGuest guest;
  FakeDriver driver{loop, guest};
  EchoDevice* device;
};

}  // namespace hutch::virtio
