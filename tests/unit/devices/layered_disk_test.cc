#include "devices/block/layered_disk.h"
#include "base/size.h"

#include <sys/mman.h>

#include <sys/stat.h>

#include "tests/unit/catch.h"
#include "tests/unit/devices/block_driver.h"

namespace hutch::devices {
namespace {

using namespace std::chrono_literals;

std::string blocks(size_t count, char fill) {
  return std::string(count * kBlockSize, fill);
}

// A root disk, and what the supervisor does to it at a boot, a snapshot and a crash.
struct LayeredRig : BlockDriver {
  LayerStack stack() const {
    std::vector<Fd> copies;
    for (const Fd& layer : layers) {
      copies.push_back(duplicate(layer.get()));
    }
    return LayerStack(std::move(copies));
  }

  // Starts a monitor's disk on the layers so far.
  void boot(uint64_t disk_size) {
    size = disk_size;
    scratch = make_memory_file("");
    auto owned = std::make_unique<LayeredDisk>(ring, stack(), duplicate(scratch.get()), size);
    disk = owned.get();
    start(std::move(owned));
  }

  std::vector<Extent> add_layer(ScratchPoint point) { return add_layer(scratch, point); }

  std::vector<Extent> add_layer(const Fd& file, ScratchPoint point) {
    layers.push_back(make_memory_file(""));
    LayerWriter writer([&](Bytes bytes) { write_all(layers.back().get(), bytes); });
    append_scratch(file.get(), size, point, writer);
    writer.finish();
    return read_extents(layers.back().get());
  }

  void seal() {
    driver.transport().quiesce();
    sealed.push_back(std::exchange(scratch, make_memory_file("")));
    disk->seal(duplicate(scratch.get()));
    driver.transport().resume();
  }

  // Returns the extents of the last.
  std::vector<Extent> add_sealed_layers(ScratchPoint point) {
    std::vector<Extent> extents;
    for (const Fd& file : std::exchange(sealed, {})) {
      extents = add_layer(file, point);
    }
    return extents;
  }

  std::vector<Extent> finish_snapshot() {
    std::vector<Extent> extents = add_sealed_layers(ScratchPoint::kQuiesced);
    disk->rebase(stack());
    return extents;
  }

  std::vector<Extent> snapshot_and_run_on() {
    seal();
    return finish_snapshot();
  }

  void crash_and_boot() {
    add_sealed_layers(ScratchPoint::kLastFlush);
    add_layer(ScratchPoint::kLastFlush);
    boot(size);
  }

  std::vector<Fd> layers;
  std::vector<Fd> sealed;
  Fd scratch;
  uint64_t size = 0;
  LayeredDisk* disk = nullptr;
};

TEST_CASE_METHOD(LayeredRig, "a layered disk follows a model through snapshots and crashes") {
  // The blocks under test lie on both sides of a border between pages of the record.
  constexpr uint64_t kCount = 48;
  constexpr uint64_t kStart = (64 << 20) - (kCount / 2 * kBlockSize);
  std::mt19937 random(GENERATE(1, 2, 3));
  std::string model = blocks(kCount, '\0');
  boot(128 << 20);
  for (int round = 0; round < 250; ++round) {
    const size_t length = (1 + random() % 8) * kBlockSize;
    const size_t offset = random() % (kCount - 7) * kBlockSize;
    const uint32_t choice = random() % 22;
    if (choice < 9) {
      model.replace(offset, length, random_bytes(random, length));
      REQUIRE(write(kStart + offset, model.substr(offset, length)));
    } else if (choice < 14) {
      model.replace(offset, length, length, '\0');
      REQUIRE(discard(kStart + offset, length));
    } else if (choice < 16) {
      REQUIRE(flush());
    } else if (choice == 16) {
      finish_snapshot();
    } else if (choice >= 20) {
      seal();
    } else if (choice == 17) {
      REQUIRE(flush());
      crash_and_boot();
    } else {
      // A snapshot that the supervisor gave up.
      driver.transport().quiesce();
      driver.transport().resume();
    }
    REQUIRE((read(kStart, model.size()) == model));
  }
}

TEST_CASE_METHOD(LayeredRig, "after a crash the disk is as it was at the last flush") {
  boot(4 * kBlockSize);
  REQUIRE(write(0, blocks(4, 'a')));
  snapshot_and_run_on();
  REQUIRE(write(0, blocks(1, 'b')));
  REQUIRE(flush());
  REQUIRE(write(2 * kBlockSize, blocks(1, 'c')));

  // The power fails during a snapshot, and takes the data that was not synced but not its record.
  driver.transport().quiesce();
  resize_file(scratch.get(), ScratchRecord::offset_of_block(1));
  driver.transport().resume();
  crash_and_boot();
  CHECK((read(0, size) == blocks(1, 'b') + blocks(3, 'a')));
}

TEST_CASE_METHOD(LayeredRig, "a flush during a snapshot covers the sealed scratch file too") {
  boot(2 * kBlockSize);
  REQUIRE(write(0, blocks(2, 'a')));
  seal();
  REQUIRE(write(kBlockSize, blocks(1, 'b')));
  REQUIRE(flush());
  crash_and_boot();
  CHECK((read(0, size) == blocks(1, 'a') + blocks(1, 'b')));
}

TEST_CASE_METHOD(LayeredRig, "a flush does not record a write that it did not sync") {
  boot(4 * kBlockSize);
  REQUIRE(write(0, blocks(1, 'a')));
  driver.submit(0, flush_request());
  driver.submit(0, write_request(kBlockSize, blocks(1, 'b')));
  driver.run_until([&] { return driver.used(0).size() == 2; });
  driver.used(0).clear();
  CHECK(add_layer(ScratchPoint::kLastFlush).at(0).count == 1);
  REQUIRE(flush());
  CHECK(add_layer(ScratchPoint::kLastFlush).at(0).count == 2);
}

TEST_CASE_METHOD(LayeredRig, "a terabyte disk costs what was written to it") {
  boot(kMaxDiskSize);
  REQUIRE(write(0, blocks(1, 'a')));
  REQUIRE(write(kMaxDiskSize - kBlockSize, blocks(1, 'z')));
  CHECK(snapshot_and_run_on().size() == 2);
  CHECK((read(kMaxDiskSize - (2 * kBlockSize), 2 * kBlockSize) == blocks(1, 0) + blocks(1, 'z')));

  for (uint64_t offset = 0; offset < kMaxDiskSize; offset += kMaxZeroSize) {
    REQUIRE(discard(offset, kMaxZeroSize));
  }
  REQUIRE(flush());
  struct stat status{};
  REQUIRE(::fstat(scratch.get(), &status) == 0);
  CHECK(status.st_blocks * 512 <= 8 << 20);  // A few pages, even if they are huge ones.

  const std::vector<Extent> extents = snapshot_and_run_on();
  REQUIRE(extents.size() == 2);
  CHECK((extents[0].zero && extents[1].zero));
  CHECK(snapshot_and_run_on().empty());
}

TEST_CASE_METHOD(LayeredRig, "a discard works where the file system will not punch a hole") {
  // A sealed file refuses as ZFS does, although with EPERM.
  scratch = Fd(::memfd_create("scratch", MFD_ALLOW_SEALING));
  start(std::make_unique<LayeredDisk>(ring, stack(), duplicate(scratch.get()), kMiB));
  REQUIRE(write(0, std::string(kBlockSize, 'x')));
  REQUIRE(flush());
  REQUIRE(::fcntl(scratch.get(), F_ADD_SEALS, F_SEAL_WRITE) == 0);
  CHECK(discard(0, kBlockSize));
  CHECK(read(0, kBlockSize) == std::string(kBlockSize, '\0'));
}

TEST_CASE_METHOD(LayeredRig, "a layered disk takes only whole blocks") {
  boot(4 * kBlockSize);
  CHECK(driver.config<uint32_t>(offsetof(virtio_blk_config, blk_size)) == kBlockSize);
  CHECK_FALSE(write(kSectorSize, blocks(1, 'a')));
  CHECK_FALSE(write(0, std::string(kSectorSize, 'a')));
  CHECK_FALSE(discard(kSectorSize, kBlockSize));
}

TEST_CASE_METHOD(LayeredRig, "a layered disk refuses a bad size or a used scratch file") {
  CHECK(mentions(error_of([&] { boot(kMaxDiskSize + kBlockSize); }), "up to 1 TiB"));
  CHECK(mentions(error_of([&] { boot(1000); }), "multiple of 4 KiB"));
  boot(kBlockSize);
  REQUIRE(write(0, blocks(1, 'a')));
  CHECK(mentions(error_of([&] { disk->seal(make_memory_file("used")); }), "start empty"));
  CHECK((read(0, kBlockSize) == blocks(1, 'a')));
}

TEST_CASE_METHOD(LayeredRig, "rebasing lets go of the old files") {
  boot(kBlockSize);
  for (unsigned round = 0; round < 2 * IoRing::kMaxFiles; ++round) {
    disk->seal(make_memory_file(""));
    disk->rebase({});
  }
  CHECK(write(0, blocks(1, 'a')));
}

TEST_CASE_METHOD(LayeredRig, "the supervisor refuses a damaged scratch file") {
  boot(8 * kBlockSize);
  REQUIRE(write(6 * kBlockSize, blocks(2, 'a')));
  REQUIRE(flush());
  std::string expected;
  SECTION("another kind of file") {
    write_at(scratch.get(), 0, to_bytes("GARBAGE"));
    expected = "not a scratch file";
  }
  SECTION("a later format") {
    write_at(scratch.get(), 8, to_bytes("\2"));
    expected = "has format 2";
  }
  SECTION("an unknown state") {
    write_at(scratch.get(), kBlockSize, to_bytes("\3"));
    expected = "unknown state";
  }
  SECTION("blocks beyond the disk") {
    write_at(scratch.get(), kBlockSize + 2, to_bytes("\2"));
    expected = "beyond the end";
  }
  SECTION("missing data") {
    resize_file(scratch.get(), file_size(scratch.get()) - 1);
    expected = "cut short";
  }
  const Error error = error_of([&] { add_layer(ScratchPoint::kLastFlush); });
  CHECK(error.code() == ErrorCode::kMalformedData);
  CHECK(mentions(error, expected));
}

}  // namespace
}  // namespace hutch::devices
