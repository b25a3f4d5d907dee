#pragma once

#include <functional>
#include <memory>

#include "tests/fuzz/fuzz.h"
#include "tests/unit/virtio/fake_driver.h"

namespace hutch::fuzz {

// What a fuzz target knows of its device.
struct DeviceUnderTest {
  // Called at the start, and for each restore.
  std::function<std::unique_ptr<virtio::Device>()> make;

  // A request for a queue that is close to what the device expects there.
  std::function<virtio::FakeQueue::Request(size_t queue)> request;

  // Something that happens on the host's side.
  std::function<void()> host_step = [] {};
};

// Plays a guest that mixes good requests with forged chains, stray register accesses and resets,
// on a host that takes snapshots and at times damages them.
void drive(Input& input, EventLoop& loop, virtio::FakeGuest& guest, const DeviceUnderTest& device);

}  // namespace hutch::fuzz
