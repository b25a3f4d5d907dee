#include "devices/block/stall.h"

#include "base/fail.h"
#include "devices/block/layered_disk.h"
#include "tests/unit/catch.h"
#include "tests/unit/devices/block_driver.h"

namespace hutch::devices {
namespace {

// A file on a host that can run out of room.
class FillingDisk : public FileDisk {
 public:
  FillingDisk(IoRing& ring, const Fd& file, const bool& is_full)
      : FileDisk(ring, duplicate(file.get()), false), is_full_(is_full) {}

  Task write(Range range, virtio::Reader& source) override {
    if (is_full_) {
      fail_errno(ENOSPC, "write");
    }
    return FileDisk::write(range, source);
  }

 private:
  const bool& is_full_;
};

struct StallRig : BlockDriver {
  void plug(std::unique_ptr<Disk> disk) {
    const DiskAlerts alerts{.on_stall = [this](bool now) { is_stalled = now; },
                            .on_lost_writes = [this](const std::string& why) { loss = why; }};
    driver.slot().plug(
        std::make_unique<Block>(loop, ring, std::move(disk), "", RateLimit(), alerts));
    driver.initialize();
  }

  void stall_a_write() {
    plug(std::make_unique<FillingDisk>(ring, file, is_full));
    driver.submit(0, write_request(0, data));
    driver.run_until([&] { return is_stalled; });
    REQUIRE(driver.used(0).empty());
  }

  // Reset the device now. Its destructor runs later, and would report to members that are gone.
  ~StallRig() { driver.write(VIRTIO_MMIO_STATUS, 0); }

  const std::string data = std::string(kBlockSize, 'x');
  Fd file = make_memory_file(std::string(kBlockSize, '.'));
  bool is_full = true;
  bool is_stalled = false;
  std::string loss;
};

TEST_CASE_METHOD(StallRig, "a write waits while the host is full, and reads go on") {
  stall_a_write();
  CHECK(read(0, kSectorSize) == std::string(kSectorSize, '.'));
  is_full = false;
  CHECK(driver.wait_used(0).written.back() == VIRTIO_BLK_S_OK);
  CHECK(contents_of(file.get()) == data);
  CHECK_FALSE(is_stalled);
}

TEST_CASE_METHOD(StallRig, "a snapshot is refused, and fails no request, while a write waits") {
  stall_a_write();
  CHECK(error_of([&] { driver.transport().quiesce(); }).code() == ErrorCode::kNoSpace);
  driver.transport().resume();
  is_full = false;
  driver.transport().quiesce();
  CHECK(contents_of(file.get()) == data);
  driver.transport().resume();
  CHECK(driver.wait_used(0).written.back() == VIRTIO_BLK_S_OK);
}

TEST_CASE_METHOD(StallRig, "a reset ends a write that waits") {
  stall_a_write();
  driver.write(VIRTIO_MMIO_STATUS, 0);
  CHECK_FALSE(is_stalled);
}

TEST_CASE_METHOD(StallRig, "a flush that the host fails is never answered, and ends the machine") {
  auto disk = std::make_unique<LayeredDisk>(ring, LayerStack(), make_memory_file(""), kBlockSize);
  // A pipe cannot be synced.
  disk->sync_at_next_flush(make_pipe().reader);
  plug(std::move(disk));
  REQUIRE(write(0, data));
  driver.submit(0, flush_request());
  driver.run_until([&] { return !loss.empty(); });
  CHECK(mentions(error_of([&] { driver.transport().quiesce(); }), "failed to sync"));
  CHECK(driver.used(0).empty());
}

}  // namespace
}  // namespace hutch::devices
