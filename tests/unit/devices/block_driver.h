#pragma once

#include <linux/virtio_blk.h>

#include <random>
#include <string>

#include "base/file.h"
#include "base/io.h"
#include "devices/block/block.h"
#include "devices/block/file_disk.h"
#include "tests/unit/virtio/fake_driver.h"

namespace hutch::devices {

inline std::string random_bytes(std::mt19937& random, size_t size) {
  std::string bytes(size, '\0');
  for (char& byte : bytes) {
    byte = static_cast<char>(random());
  }
  return bytes;
}

inline std::string contents_of(int file) {
  std::string contents(file_size(file), '\0');
  read_at(file, 0, to_mutable_bytes(contents));
  return contents;
}

// The guest's side of virtio-blk. Offsets and sizes are in bytes.
struct BlockDriver {
  using Request = virtio::FakeQueue::Request;

  static std::string header(uint32_t type, uint64_t offset = 0) {
    return encode(type, uint32_t{0}, offset / kSectorSize);
  }

  static Request read_request(uint64_t offset, size_t size) {
    return {{header(VIRTIO_BLK_T_IN, offset)}, {size, 1}, true};
  }

  static Request write_request(uint64_t offset, const std::string& data) {
    return {{header(VIRTIO_BLK_T_OUT, offset), data}, {1}, true};
  }

  static Request zero_request(uint32_t type, uint64_t offset, uint64_t size, uint32_t flags = 0) {
    const auto sectors = static_cast<uint32_t>(size / kSectorSize);
    return {{header(type), encode(offset / kSectorSize, sectors, flags)}, {1}, true};
  }

  static Request flush_request() { return {{header(VIRTIO_BLK_T_FLUSH)}, {1}, true}; }

  std::unique_ptr<Block> make_block(std::unique_ptr<Disk> disk, RateLimit limit = {}) {
    return std::make_unique<Block>(loop, ring, std::move(disk), "serial-7", limit);
  }

  std::unique_ptr<Disk> file_disk(const Fd& file, bool read_only = false) {
    return std::make_unique<FileDisk>(ring, duplicate(file.get()), read_only);
  }

  void start(std::unique_ptr<Disk> disk, RateLimit limit = {}) {
    driver.write(VIRTIO_MMIO_STATUS, 0);
    driver.slot().plug(make_block(std::move(disk), limit));
    driver.initialize();
  }

  int status_of(const Request& request) {
    driver.submit(0, request);
    return driver.wait_used(0).written.back();
  }

  // Empty if the read fails.
  std::string read(uint64_t offset, size_t size) {
    driver.submit(0, read_request(offset, size));
    const std::string written = driver.wait_used(0).written;
    return written.back() == VIRTIO_BLK_S_OK ? written.substr(0, size) : std::string();
  }

  bool write(uint64_t offset, const std::string& data) {
    return status_of(write_request(offset, data)) == VIRTIO_BLK_S_OK;
  }

  bool discard(uint64_t offset, uint64_t size) {
    return status_of(zero_request(VIRTIO_BLK_T_DISCARD, offset, size)) == VIRTIO_BLK_S_OK;
  }

  bool flush() { return status_of(flush_request()) == VIRTIO_BLK_S_OK; }

  EventLoop loop;
  virtio::FakeGuest guest;
  IoRing ring{loop};
  virtio::FakeDriver driver{loop, guest};
};

}  // namespace hutch::devices
