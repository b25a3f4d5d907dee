#include "virtio/mmio_transport.h"

#include <linux/virtio_mmio.h>

#include <algorithm>
#include <cstring>

namespace hutch::virtio {
namespace {

constexpr uint32_t kMagic = 0x74726976;  // "virt"
constexpr uint32_t kVersion = 2;
constexpr uint32_t kVendor = 0x48435448;  // "HTCH"

static_assert(MmioTransport::kNotifyOffset == VIRTIO_MMIO_QUEUE_NOTIFY);

// Registers carry a 64-bit number as words 0 and 1. Any other word is zero.
uint32_t get_word(uint64_t number, uint32_t word) {
  return word < 2 ? static_cast<uint32_t>(number >> (32 * word)) : 0;
}

void set_word(uint64_t& number, uint32_t word, uint32_t value) {
  if (word < 2) {
    number &= ~(uint64_t{UINT32_MAX} << (32 * word));
    number |= uint64_t{value} << (32 * word);
  }
}

}  // namespace

void MmioTransport::read(uint64_t offset, MutableBytes data) {
  if (offset == VIRTIO_MMIO_INTERRUPT_STATUS) {
    read_now(offset, data);
  } else {
    loop_.call([&] { read_now(offset, data); });
  }
}

void MmioTransport::write(uint64_t offset, Bytes data) {
  if (offset == VIRTIO_MMIO_INTERRUPT_ACK) {
    write_now(offset, data);
  } else {
    loop_.call([&] { write_now(offset, data); });
  }
}

void MmioTransport::read_now(uint64_t offset, MutableBytes data) {
  std::ranges::fill(data, std::byte{0});
  if (offset >= VIRTIO_MMIO_CONFIG) {
    const std::string config = slot_.config();
    if (offset - VIRTIO_MMIO_CONFIG < config.size()) {
      const Bytes rest = to_bytes(config).subspan(offset - VIRTIO_MMIO_CONFIG);
      std::copy_n(rest.begin(), std::min(rest.size(), data.size()), data.begin());
    }
  } else if (data.size() == sizeof(uint32_t)) {
    const uint32_t value = read_register(offset);
    std::memcpy(data.data(), &value, sizeof(value));
  }
}

void MmioTransport::write_now(uint64_t offset, Bytes data) {
  if (data.size() == sizeof(uint32_t)) {
    write_register(offset, decode<uint32_t>(data));
  }
}

uint32_t MmioTransport::read_register(uint64_t offset) {
  switch (offset) {
    case VIRTIO_MMIO_MAGIC_VALUE:
      return kMagic;
    case VIRTIO_MMIO_VERSION:
      return kVersion;
    case VIRTIO_MMIO_DEVICE_ID:
      return slot_.device_id();
    case VIRTIO_MMIO_VENDOR_ID:
      return kVendor;
    case VIRTIO_MMIO_DEVICE_FEATURES:
      return get_word(slot_.offered_features().bits(), device_features_word_);
    case VIRTIO_MMIO_QUEUE_NUM_MAX:
      return slot_.queue_config(selected_queue_) != nullptr ? kMaxQueueSize : 0;
    case VIRTIO_MMIO_QUEUE_READY: {
      const QueueConfig* config = slot_.queue_config(selected_queue_);
      return config != nullptr && config->ready ? 1 : 0;
    }
    case VIRTIO_MMIO_INTERRUPT_STATUS:
      return slot_.interrupt().pending();
    case VIRTIO_MMIO_STATUS:
      return slot_.status();
    case VIRTIO_MMIO_SHM_LEN_LOW:
    case VIRTIO_MMIO_SHM_LEN_HIGH:
    case VIRTIO_MMIO_SHM_BASE_LOW:
    case VIRTIO_MMIO_SHM_BASE_HIGH:
      return UINT32_MAX;  // There is no shared memory region.
    case VIRTIO_MMIO_CONFIG_GENERATION:
      return slot_.config_generation();
    default:
      return 0;
  }
}

void MmioTransport::write_register(uint64_t offset, uint32_t value) {
  switch (offset) {
    case VIRTIO_MMIO_DEVICE_FEATURES_SEL:
      device_features_word_ = value;
      break;
    case VIRTIO_MMIO_DRIVER_FEATURES_SEL:
      driver_features_word_ = value;
      break;
    case VIRTIO_MMIO_DRIVER_FEATURES: {
      uint64_t bits = slot_.driver_features().bits();
      set_word(bits, driver_features_word_, value);
      slot_.set_driver_features(Features(bits));
      break;
    }
    case VIRTIO_MMIO_QUEUE_SEL:
      selected_queue_ = value;
      break;
    case VIRTIO_MMIO_QUEUE_NOTIFY:
      slot_.notify(value);
      break;
    case VIRTIO_MMIO_INTERRUPT_ACK:
      slot_.interrupt().acknowledge(value);
      break;
    case VIRTIO_MMIO_STATUS:
      slot_.set_status(static_cast<uint8_t>(value));
      break;
    default:
      write_queue_register(offset, value);
  }
}

void MmioTransport::write_queue_register(uint64_t offset, uint32_t value) {
  const QueueConfig* selected = slot_.queue_config(selected_queue_);
  if (selected == nullptr) {
    return;
  }
  QueueConfig config = *selected;
  const uint32_t word = offset / sizeof(uint32_t) % 2;
  switch (offset) {
    case VIRTIO_MMIO_QUEUE_NUM:
      config.size = value;
      break;
    case VIRTIO_MMIO_QUEUE_READY:
      config.ready = value == 1;
      break;
    case VIRTIO_MMIO_QUEUE_DESC_LOW:
    case VIRTIO_MMIO_QUEUE_DESC_HIGH:
      set_word(config.descriptor_table, word, value);
      break;
    case VIRTIO_MMIO_QUEUE_AVAIL_LOW:
    case VIRTIO_MMIO_QUEUE_AVAIL_HIGH:
      set_word(config.available_ring, word, value);
      break;
    case VIRTIO_MMIO_QUEUE_USED_LOW:
    case VIRTIO_MMIO_QUEUE_USED_HIGH:
      set_word(config.used_ring, word, value);
      break;
    default:
      return;
  }
  slot_.set_queue_config(selected_queue_, config);
}

void MmioTransport::save(Encoder& encoder) const {
  encoder(device_features_word_, driver_features_word_, selected_queue_);
  slot_.save(encoder);
}

// The selectors need no check here. The guest can write any value to them, so each use checks.
void MmioTransport::restore(Decoder& decoder) {
  decoder(device_features_word_, driver_features_word_, selected_queue_);
  slot_.restore(decoder);
}

void restore_slots(std::deque<MmioTransport>& transports, Decoder& decoder) {
  for (auto next = transports.begin(); next != transports.end() && decoder.remaining() > 0;
       ++next) {
    next->restore(decoder);
  }
}

}  // namespace hutch::virtio
