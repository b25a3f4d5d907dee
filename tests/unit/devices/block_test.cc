#include <sys/stat.h>

#include "tests/unit/catch.h"
#include "tests/unit/devices/block_driver.h"

namespace hutch::devices {
namespace {

using namespace std::chrono_literals;
using virtio::Features;

constexpr size_t kSize = 256 << 10;

struct FileRig : BlockDriver {
  FileRig() { start(file_disk(file)); }

  std::mt19937 random{3};
  std::string contents = random_bytes(random, kSize);
  Fd file = make_memory_file(contents);
};

// Lets a test see when the device flushes.
class FlushCountingDisk : public FileDisk {
 public:
  using FileDisk::FileDisk;

  Task flush() override {
    most_at_once = std::max(most_at_once, ++started - ended);
    co_await FileDisk::flush();
    ++ended;
  }

  int started = 0;
  int ended = 0;
  int most_at_once = 0;
};

TEST_CASE_METHOD(FileRig, "a block device describes its disk") {
  CHECK(driver.read(VIRTIO_MMIO_DEVICE_ID) == VIRTIO_ID_BLOCK);
  const auto config = driver.config<virtio_blk_config>();
  CHECK(uint64_t{config.capacity} == kSize / kSectorSize);
  CHECK(uint32_t{config.seg_max} == 254);

  driver.submit(0, {{header(VIRTIO_BLK_T_GET_ID)}, {20, 1}});
  CHECK(driver.wait_used(0).written == "serial-7" + std::string(13, '\0'));
}

TEST_CASE_METHOD(FileRig, "random requests leave a file as they leave a string") {
  for (int round = 0; round < 300; ++round) {
    const size_t size = (1 + random() % 32) * kSectorSize;
    const size_t offset = random() % ((kSize - size) / kSectorSize + 1) * kSectorSize;
    switch (random() % 4) {
      case 0:
        contents.replace(offset, size, random_bytes(random, size));
        REQUIRE(write(offset, contents.substr(offset, size)));
        break;
      case 1:
        contents.replace(offset, size, size, '\0');
        REQUIRE(status_of(zero_request(VIRTIO_BLK_T_WRITE_ZEROES, offset, size)) == 0);
        break;
      case 2:
        REQUIRE(flush());
        break;
      default:
        REQUIRE((read(offset, size) == contents.substr(offset, size)));
    }
  }
  REQUIRE(flush());
  CHECK((contents_of(file.get()) == contents));
}

TEST_CASE_METHOD(FileRig, "a small write is answered before the file has it, and gets there") {
  const std::string sector(kSectorSize, 'x');
  REQUIRE(write(0, sector));
  CHECK((contents_of(file.get()) == contents));
  contents.replace(0, kSectorSize, sector);
  const auto is_written = [&] { return contents_of(file.get()) == contents; };
  SECTION("by itself") {
    driver.run_until(is_written);
  }
  SECTION("at a read") {
    CHECK(read(0, kSectorSize) == sector);
  }
  SECTION("at a flush") {
    CHECK(flush());
  }
  SECTION("at a snapshot") {
    driver.transport().quiesce();
  }
  SECTION("at a reset") {
    driver.write(VIRTIO_MMIO_STATUS, 0);
  }
  CHECK(is_written());
}

TEST_CASE_METHOD(FileRig, "a request may be framed in any way, with up to seg_max buffers") {
  const std::string whole = header(VIRTIO_BLK_T_OUT, 512) + std::string(512, 'x');
  CHECK(status_of({{whole.substr(0, 5), whole.substr(5, 100), whole.substr(105)}, {1}}) == 0);

  std::vector<size_t> buffers(kMaxSegments, 1024);
  buffers.push_back(1);
  driver.submit(0, {{header(VIRTIO_BLK_T_IN)}, buffers, true});
  const auto used = driver.wait_used(0);
  CHECK(used.length == kMaxSegments * 1024 + 1);
  contents.replace(512, 512, 512, 'x');
  CHECK((used.written == contents.substr(0, kMaxSegments * 1024) + '\0'));
}

TEST_CASE_METHOD(FileRig, "a discard gives space back") {
  CHECK(discard(0, kSize));
  struct stat status{};
  REQUIRE(::fstat(file.get(), &status) == 0);
  CHECK(status.st_blocks == 0);
  CHECK(status.st_size == kSize);
}

TEST_CASE_METHOD(FileRig, "a bad request fails by itself and changes nothing") {
  const std::string sector(kSectorSize, 'x');
  const std::string wraps = encode(uint32_t{VIRTIO_BLK_T_OUT}, uint32_t{0}, uint64_t{1} << 55);
  const std::string segment = encode(uint64_t{0}, uint32_t{8}, uint32_t{0});
  for (const Request& request : std::vector<Request>{
           read_request(kSize, kSectorSize),
           read_request(0, 100),
           write_request(kSize - kSectorSize, sector + sector),
           write_request(0, "not a sector"),
           {{wraps, sector}, {1}},
           {{"short"}, {1}},
           {{header(VIRTIO_BLK_T_GET_ID)}, {19, 1}},
           zero_request(VIRTIO_BLK_T_DISCARD, kSize, kSectorSize),
           zero_request(VIRTIO_BLK_T_WRITE_ZEROES, 0, uint64_t{UINT32_MAX} * kSectorSize),
           {{header(VIRTIO_BLK_T_DISCARD)}, {1}},
           {{header(VIRTIO_BLK_T_DISCARD), segment, segment}, {1}},
       }) {
    CHECK(status_of(request) == VIRTIO_BLK_S_IOERR);
  }
  CHECK(status_of({{header(99)}, {1}}) == VIRTIO_BLK_S_UNSUPP);
  CHECK(status_of(zero_request(VIRTIO_BLK_T_DISCARD, 0, 512, 1)) == VIRTIO_BLK_S_UNSUPP);
  CHECK((contents_of(file.get()) == contents));
  CHECK(write(0, sector));
}

TEST_CASE_METHOD(FileRig, "a request with no room for its status needs a reset") {
  driver.submit(0, {{header(VIRTIO_BLK_T_OUT), std::string(kSectorSize, 'x')}, {}});
  driver.run_until_idle();
  CHECK(driver.driver_error() == virtio::DriverError::kBufferTooSmall);
  CHECK((contents_of(file.get()) == contents));
}

TEST_CASE_METHOD(FileRig, "a read-only disk cannot be changed, even through a writable file") {
  start(file_disk(file, true));
  CHECK(driver.offered_features().has(VIRTIO_BLK_F_RO));
  CHECK_FALSE(write(0, std::string(kSectorSize, 'x')));
  CHECK_FALSE(discard(0, kSize));
  CHECK((read(0, kSize) == contents));
}

TEST_CASE_METHOD(FileRig, "a failure of the host's file fails one request") {
  resize_file(file.get(), kSize - 100);
  CHECK(read(kSize - 1024, 1024).empty());
  CHECK(read(0, 1024) == contents.substr(0, 1024));
}

TEST_CASE_METHOD(FileRig, "flushes take turns, and a driver without them gets one for each write") {
  auto owned = std::make_unique<FlushCountingDisk>(ring, duplicate(file.get()), false);
  const FlushCountingDisk& disk = *owned;
  start(std::move(owned));
  Request request = flush_request();
  if (GENERATE(false, true)) {
    driver.initialize(Features::of(VIRTIO_BLK_F_FLUSH));
    request = write_request(0, std::string(kSectorSize, 'x'));
  }
  for (int i = 0; i < 5; ++i) {
    driver.submit(0, request);
  }
  driver.run_until([&] { return driver.used(0).size() == 5; });
  CHECK(disk.ended == 5);
  CHECK(disk.most_at_once == 1);
}

TEST_CASE_METHOD(FileRig, "a full queue of writes passes through a snapshot or a reset") {
  for (size_t i = 0; i < virtio::kMaxQueueSize; ++i) {
    contents.replace(i * 1024, 1024, 1024, static_cast<char>(i));
    driver.submit(0, write_request(i * 1024, contents.substr(i * 1024, 1024)));
  }
  loop.run_once(0ms);
  SECTION("a snapshot") {
    driver.restore(driver.save(), make_block(file_disk(file)));
    driver.run_until([&] { return driver.used(0).size() == virtio::kMaxQueueSize; });
    driver.transport().quiesce();
    CHECK((contents_of(file.get()) == contents));
  }
  SECTION("a reset") {
    driver.write(VIRTIO_MMIO_STATUS, 0);
    const std::string at_reset = contents_of(file.get());
    driver.initialize();
    CHECK((read(0, kSize) == at_reset));
  }
}

TEST_CASE_METHOD(FileRig, "a disk can grow across a restore, and nothing else can change") {
  const std::string state = driver.save();
  const auto restore = [&](bool read_only) {
    driver.restore(state, make_block(file_disk(file, read_only)));
  };
  CHECK(mentions(error_of([&] { restore(true); }), "read-only"));
  resize_file(file.get(), kSize / 2);
  CHECK(mentions(error_of([&] { restore(false); }), "not shrink"));

  resize_file(file.get(), kSize * 2);
  restore(false);
  CHECK(write(kSize, std::string(kSectorSize, 'x')));
  CHECK(driver.config_changes() == 1);
  CHECK(driver.config<uint64_t>() == kSize * 2 / kSectorSize);
}

TEST_CASE_METHOD(FileRig, "a dead disk looks as the saved one did, and fails every request") {
  start(file_disk(file, GENERATE(false, true)));
  driver.restore(driver.save(), make_block(nullptr));
  CHECK(read(0, kSectorSize).empty());
  CHECK_FALSE(write(0, std::string(kSectorSize, 'x')));
  CHECK_FALSE(flush());
  CHECK(driver.config_changes() == 0);
  CHECK(driver.config<uint64_t>() == kSize / kSectorSize);
}

TEST_CASE_METHOD(FileRig, "a rate limit holds requests back, and then lets them all through") {
  start(file_disk(file), {.bytes_per_second = kSize * 8});
  const auto started = Clock::now();
  for (int i = 0; i < 10; ++i) {
    REQUIRE((read(0, kSize) == contents));
  }
  CHECK(Clock::now() - started >= 125ms);
}

TEST_CASE_METHOD(FileRig, "breakout: a disk's format is guessed from bytes that the guest wrote") {
  // A qcow2 header that names a backing file of the host's.
  std::string qcow2("QFI\xfb\0\0\0\3\0\0\0\0\0\0\0\x68\0\0\0\x0d", 20);
  qcow2.resize(0x68);
  qcow2 += "/etc/hostname";
  qcow2.resize(kSectorSize);
  REQUIRE(write(0, qcow2));
  start(file_disk(file));
  CHECK(driver.config<uint64_t>() == kSize / kSectorSize);
  CHECK((read(0, kSize) == qcow2 + contents.substr(kSectorSize)));
}

TEST_CASE_METHOD(FileRig, "breakout: the guest sets the size of a disk request") {
  resize_file(file.get(), 64 << 20);
  start(file_disk(file));
  CHECK(status_of(read_request(0, 16 << 20)) == VIRTIO_BLK_S_IOERR);
  CHECK(status_of(read_request(0, size_t{kMaxSegments} * kMaxSegmentSize)) == VIRTIO_BLK_S_OK);
}

TEST_CASE_METHOD(FileRig, "breakout: a disk starves the event loop") {
  const Request request = GENERATE(read_request(0, kSectorSize), Request{{header(99)}, {1}, true});
  for (size_t i = 0; i < virtio::kMaxQueueSize; ++i) {
    driver.submit(0, request);
  }
  loop.run_once(0ms);
  CHECK(driver.queue(0).used_index() <= 32);
  driver.run_until([&] { return driver.used(0).size() == virtio::kMaxQueueSize; });
}

}  // namespace
}  // namespace hutch::devices
