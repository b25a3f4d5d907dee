// virtio-blk on each kind of disk, and the supervisor's reading of the scratch file afterwards.

#include "base/fail.h"
#include "devices/block/layered_disk.h"
#include "tests/fuzz/hostile_driver.h"
#include "tests/unit/devices/block_driver.h"
#include "tests/unit/layers/layers.h"

namespace hutch::fuzz {
namespace {

using devices::BlockDriver;

constexpr uint64_t kDiskSize = 32 * kBlockSize;

BlockDriver::Request make_request(Input& input) {
  const uint64_t unit = input.one_in(8) ? devices::kSectorSize : kBlockSize;
  const uint64_t offset = input.usually_below<uint64_t>(34) * unit;
  const size_t size = input.below(5) * unit;
  switch (input.below(6)) {
    case 0:
      return BlockDriver::read_request(offset, size);
    case 1:
      return BlockDriver::write_request(offset, std::string(size, input.any<char>()));
    case 2:
      return BlockDriver::zero_request(VIRTIO_BLK_T_DISCARD, offset, size);
    case 3:
      return BlockDriver::zero_request(VIRTIO_BLK_T_WRITE_ZEROES, offset,
                                       input.usually_below<uint32_t>(34) * unit, input.below(3));
    case 4:
      return BlockDriver::flush_request();
    default:
      return {{BlockDriver::header(input.below(16), offset)}, {input.below(32)}};
  }
}

LayerStack make_stack() {
  std::vector<Fd> layers;
  layers.push_back(make_layer([](LayerWriter& writer) {
    writer.add_data(2, to_bytes(std::string(6 * kBlockSize, 'a')));
    writer.add_zeros(10, 3);
  }));
  return LayerStack(std::move(layers));
}

void read_scratch(int scratch) {
  for (const ScratchPoint point : {ScratchPoint::kLastFlush, ScratchPoint::kQuiesced}) {
    const Fd layer =
        make_layer([&](LayerWriter& writer) { append_scratch(scratch, kDiskSize, point, writer); });
    for (const Extent& extent : read_extents(layer.get())) {
      require(extent.end() <= kDiskSize / kBlockSize);
    }
  }
}

}  // namespace

void run(Input& input) {
  EventLoop loop;
  virtio::FakeGuest guest;
  devices::IoRing ring(loop);
  const Fd file = make_memory_file("");
  resize_file(file.get(), kDiskSize);
  Fd scratch = make_memory_file("");

  const uint32_t kind = input.below(8);
  const auto make_disk = [&]() -> std::unique_ptr<devices::Disk> {
    if (kind == 0) {
      return nullptr;
    }
    if (kind < 4) {
      return std::make_unique<devices::FileDisk>(ring, duplicate(file.get()), kind == 1);
    }
    scratch = make_memory_file("");
    return std::make_unique<devices::LayeredDisk>(ring, make_stack(), duplicate(scratch.get()),
                                                  kDiskSize);
  };
  const auto make = [&] { return std::make_unique<devices::Block>(loop, ring, make_disk(), ""); };
  const uint32_t damage_at = (input.below(2) * kBlockSize) + input.below(32);
  const std::string damage = input.text(input.below(8));
  drive(input, loop, guest, {make, [&](size_t) { return make_request(input); }});
  require(file_size(file.get()) == kDiskSize);

  read_scratch(scratch.get());
  write_at(scratch.get(), damage_at, to_bytes(damage));
  try {
    read_scratch(scratch.get());
  } catch (const Error& error) {
    require(error.code() == ErrorCode::kMalformedData);
  }
}

}  // namespace hutch::fuzz
