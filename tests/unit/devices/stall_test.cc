#include "devices/block/stall.h"

#include "base/fail.h"
#include "devices/block/layered_disk.h"
#include "tests/unit/catch.h"
#include "tests/unit/devices/block_driver.h"

namespace hutch::devices {
namespace {

// A file on a host that can run out of room, or fail.
class FillingDisk : public FileDisk {
 public:
  FillingDisk(IoRing& ring, const Fd& file, const int& error_number)
      : FileDisk(ring, duplicate(file.get()), false), error_number_(error_number) {}

  Task write(Range range, virtio::Reader& source) override {
    if (error_number_ != 0) {
      fail_errno(error_number_, "write");
    }
    return FileDisk::write(range, source);
  }

 private:
  const int& error_number_;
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
    plug(std::make_unique<FillingDisk>(ring, file, write_error));
    driver.submit(0, write_request(0, data));
    driver.run_until([&] { return is_stalled; });
    REQUIRE(driver.used(0).empty());
  }

  void stall_a_cached_write() {
    plug(std::make_unique<FillingDisk>(ring, file, write_error));
    REQUIRE(write(0, sector));
    driver.run_until([&] { return is_stalled; });
  }

  // Reset the device now. Its destructor runs later, and would report to members that are gone.
  ~StallRig() { driver.write(VIRTIO_MMIO_STATUS, 0); }

  // Too large for the write cache.
  const std::string data = std::string(2 * WriteCache::kMaxWriteSize, 'x');
  const std::string sector = std::string(kSectorSize, 's');
  Fd file = make_memory_file(std::string(data.size(), '.'));
  int write_error = ENOSPC;
  bool is_stalled = false;
  std::string loss;
};

TEST_CASE_METHOD(StallRig, "a write waits while the host is full, and reads go on") {
  stall_a_write();
  CHECK(read(0, kSectorSize) == std::string(kSectorSize, '.'));
  write_error = 0;
  CHECK(driver.wait_used(0).written.back() == VIRTIO_BLK_S_OK);
  CHECK(contents_of(file.get()) == data);
  CHECK_FALSE(is_stalled);
}

TEST_CASE_METHOD(StallRig, "a snapshot is refused, and fails no request, while a write waits") {
  stall_a_write();
  CHECK(error_of([&] { driver.transport().quiesce(); }).code() == ErrorCode::kNoSpace);
  driver.transport().resume();
  write_error = 0;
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

TEST_CASE_METHOD(StallRig, "a cached write that waits holds back only what depends on it") {
  stall_a_cached_write();
  driver.submit(0, GENERATE(flush_request(), read_request(0, kSectorSize),
                            zero_request(VIRTIO_BLK_T_DISCARD, 0, kSectorSize),
                            write_request(kBlockSize, std::string(kSectorSize, 't'))));
  CHECK(read(kSectorSize, kSectorSize) == std::string(kSectorSize, '.'));
  CHECK(error_of([&] { driver.transport().quiesce(); }).code() == ErrorCode::kNoSpace);
  driver.transport().resume();
  CHECK(driver.used(0).empty());
  write_error = 0;
  CHECK(driver.wait_used(0).written.back() == VIRTIO_BLK_S_OK);
}

TEST_CASE_METHOD(StallRig, "a cached write that is lost ends the machine at the next request") {
  if (GENERATE(false, true)) {
    stall_a_cached_write();
    driver.submit(0, flush_request());
    driver.run_until_idle();
    driver.initialize();
  } else {
    write_error = EIO;
    plug(std::make_unique<FillingDisk>(ring, file, write_error));
    REQUIRE(write(0, sector));
  }
  CHECK(mentions(error_of([&] { driver.transport().quiesce(); }), "failed to write"));
  driver.transport().resume();
  write_error = 0;
  driver.submit(0, GENERATE(flush_request(), read_request(0, kSectorSize)));
  driver.run_until([&] { return !loss.empty(); });
  CHECK(driver.used(0).empty());
}

TEST_CASE_METHOD(StallRig, "a flush that the host fails is never answered, and ends the machine") {
  auto disk = std::make_unique<LayeredDisk>(ring, LayerStack(), make_memory_file(""), data.size());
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
