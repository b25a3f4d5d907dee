#include "devices/balloon.h"

#include <linux/virtio_balloon.h>

namespace hutch::devices {

// VIRTIO_BALLOON_F_PAGE_POISON is not offered. So a guest that poisons its free pages, which a
// discard would zero, does not report them (virtballoon_validate()).
virtio::Device::Description Balloon::describe() const {
  return {
      .id = VIRTIO_ID_BALLOON,
      .features = virtio::Features::of(VIRTIO_BALLOON_F_REPORTING),
      .queue_count = kQueueCount,
      .optional_queue_count = 1,
  };
}

// num_pages and actual, which are both always zero.
std::string Balloon::config() const {
  return encode(uint32_t{0}, uint32_t{0});
}

void Balloon::start(virtio::Queues queues, virtio::Features /*negotiated*/) {
  queues_ = queues;
}

// Serves one report in each turn of the loop, since one can name over 100 MiB to unmap.
void Balloon::process(size_t queue_index) {
  if (serve_next(queue_index)) {
    queues_[queue_index]->publish();
    queues_[queue_index]->reschedule();
  }
}

void Balloon::stop() {
  queues_ = {};
}

bool Balloon::serve_next(size_t queue_index) {
  std::optional<virtio::Chain> chain = queues_[queue_index]->pop();
  if (chain && queue_index == kReporting) {
    // The buffers are the free pages. The guest leaves them alone until it has the chain back.
    for (const iovec& pages : chain->writer().vectors()) {
      memory_.discard({static_cast<std::byte*>(pages.iov_base), pages.iov_len});
    }
  }
  return chain.has_value();
}

}  // namespace hutch::devices
