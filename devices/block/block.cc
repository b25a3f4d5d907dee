#include "devices/block/block.h"

#include <linux/virtio_blk.h>

#include <utility>

#include "base/fail.h"

namespace hutch::devices {
namespace {

using Kind = BlockRequest::Kind;
using virtio::Features;

// Cached I/O is copied on the loop's thread, so these limits also bound one turn of the loop.
constexpr size_t kMaxRequestsInFlight = 32;
constexpr uint64_t kMaxBytesInFlight = 8 << 20;

// Holes in the host's file systems are no smaller.
constexpr uint32_t kDiscardAlignment = 4096;

// The status is the last byte of the chain, however little came before it.
void finish(virtio::Chain chain, uint8_t status) {
  chain.writer().skip(chain.writer().remaining() - 1);
  chain.writer().write(bytes_of(status));
}

}  // namespace

Block::Block(EventLoop& loop, IoRing& ring, std::unique_ptr<Disk> disk, std::string serial,
             RateLimit limit, DiskAlerts alerts)
    : ring_(ring),
      disk_(std::move(disk)),
      shape_(disk_ ? disk_->shape() : Disk::Shape{}),
      serial_(std::move(serial)),
      limiter_(loop, limit, [this] { process(0); }),
      stall_(loop, ring, std::move(alerts)),
      cache_(loop, ring, stall_) {
  serial_.resize(VIRTIO_BLK_ID_BYTES);
}

virtio::Device::Description Block::describe() const {
  const Features common =
      Features::of(VIRTIO_BLK_F_SIZE_MAX, VIRTIO_BLK_F_SEG_MAX, VIRTIO_BLK_F_BLK_SIZE);
  const Features writable =
      Features::of(VIRTIO_BLK_F_FLUSH, VIRTIO_BLK_F_DISCARD, VIRTIO_BLK_F_WRITE_ZEROES);
  return {
      .id = VIRTIO_ID_BLOCK,
      .features = common | (shape_.read_only ? Features::of(VIRTIO_BLK_F_RO) : writable),
      .queue_count = 1,
  };
}

std::string Block::config() const {
  const virtio_blk_config config{
      .capacity = shape_.size / kSectorSize,
      .size_max = kMaxSegmentSize,
      .seg_max = kMaxSegments,
      .blk_size = shape_.block_size,
      .max_discard_sectors = kMaxZeroSize / kSectorSize,
      .max_discard_seg = 1,
      .discard_sector_alignment = kDiscardAlignment / kSectorSize,
      .max_write_zeroes_sectors = kMaxZeroSize / kSectorSize,
      .max_write_zeroes_seg = 1,
      .write_zeroes_may_unmap = 1,
  };
  // Newer headers add fields. Leaving them out keeps a snapshot the same for every build.
  return std::string(to_string_view(bytes_of(config).first(offsetof(virtio_blk_config, unused1))));
}

void Block::start(virtio::Queues queues, Features negotiated) {
  queue_ = queues[0].get();
  // A driver that cannot ask for a flush takes each write to be durable (virtio 1.2, 5.2.6.2).
  write_through_ = !shape_.read_only && !negotiated.has(VIRTIO_BLK_F_FLUSH);
}

void Block::process(size_t /*queue_index*/) {
  if (queue_ == nullptr) {
    return;
  }
  // A read of zeros ends at once, so the limits on what is in flight would not end this loop.
  size_t requests = 0;
  uint64_t bytes = 0;
  while (const std::optional<BlockRequest> request = start_next_request()) {
    ++requests;
    bytes += request->bytes_moved();
    if (requests == kMaxRequestsInFlight || bytes >= kMaxBytesInFlight) {
      queue_->reschedule();
      break;
    }
  }
  ring_.run();
}

void Block::await_io() {
  cache_.start_batch();
  while (requests_in_flight_ + cache_.size() > stall_.waiting() + cache_.waiting()) {
    ring_.wait();
  }
}

void Block::drain() {
  stall_.retry_now();
  await_io();
  if (stall_.waiting() > 0) {
    throw Error(stall_.cause().value());
  }
  cache_.throw_if_lost();
}

void Block::stop() {
  await_io();
  stall_.give_up();
  queue_ = nullptr;
}

std::optional<BlockRequest> Block::start_next_request() {
  if (!limiter_.allows()) {
    return std::nullopt;
  }
  std::optional<virtio::Chain> chain = queue_->pop();
  if (!chain) {
    return std::nullopt;
  }
  if (chain->writer().remaining() == 0) {
    queue_->report(virtio::DriverError::kBufferTooSmall);
    return std::nullopt;
  }
  const BlockRequest request =
      disk_ ? BlockRequest::parse(*chain, shape_) : BlockRequest{Kind::kInvalid};
  if (must_wait(request)) {
    queue_->put_back(std::move(*chain));
    request_waiting_ = true;
    return std::nullopt;
  }
  limiter_.spend(request.bytes_moved());
  serve(std::move(*chain), request);
  return request;
}

bool Block::flushes(const BlockRequest& request) const {
  return request.kind == Kind::kFlush || (write_through_ && request.changes_disk());
}

bool Block::must_wait(const BlockRequest& request) const {
  return requests_in_flight_ >= kMaxRequestsInFlight || bytes_in_flight_ >= kMaxBytesInFlight ||
         (flush_in_flight_ && flushes(request));
}

DetachedTask Block::serve(virtio::Chain chain, BlockRequest request) {
  ++requests_in_flight_;
  bytes_in_flight_ += request.bytes_moved();
  flush_in_flight_ = flush_in_flight_ || flushes(request);

  uint8_t status = VIRTIO_BLK_S_OK;
  if (request.kind == Kind::kInvalid) {
    status = VIRTIO_BLK_S_IOERR;
  } else if (request.kind == Kind::kUnsupported) {
    status = VIRTIO_BLK_S_UNSUPP;
  } else {
    try {
      co_await perform(chain, request);
    } catch (const Error& error) {
      status = error.code() == ErrorCode::kUnsupported ? VIRTIO_BLK_S_UNSUPP : VIRTIO_BLK_S_IOERR;
    }
  }
  finish(std::move(chain), status);
  queue_->publish();

  --requests_in_flight_;
  bytes_in_flight_ -= request.bytes_moved();
  flush_in_flight_ = flush_in_flight_ && !flushes(request);
  if (std::exchange(request_waiting_, false)) {
    queue_->reschedule();
  }
}

Task Block::perform(virtio::Chain& chain, BlockRequest request) {
  if (request.kind == Kind::kWrite && !write_through_ && cache_.takes(request.range)) {
    cache_.write(*disk_, request.range, chain.reader());
    co_return;
  }
  // The guest takes the writes in the cache for done, so this request must come after them.
  const Disk::Range affected = flushes(request) ? Disk::Range{0, shape_.size} : request.range;
  co_await stall_.retry([&] { return cache_.await_writes(affected); });

  if (request.kind == Kind::kRead) {
    const virtio::Writer start = chain.writer();
    co_await stall_.retry([&] { return disk_->read(request.range, chain.writer() = start); });
  } else if (request.kind == Kind::kWrite) {
    co_await stall_.retry([&] { return disk_->write(request.range, chain.reader()); });
  } else if (request.kind == Kind::kZero) {
    co_await stall_.retry([&] { return disk_->zero(request.range); });
  } else if (request.kind == Kind::kGetSerial) {
    chain.writer().write(to_bytes(serial_));
  }
  if (flushes(request) && !shape_.read_only) {
    co_await stall_.retry([&] { return disk_->flush(); });
  }
}

void Block::prepare_to_save() {
  if (disk_) {
    disk_->prepare_to_save();
  }
}

void Block::save(Encoder& encoder) const {
  encoder(shape_);
}

void Block::restore(Decoder& decoder) {
  const auto saved = decoder.get<Disk::Shape>();
  if (!disk_) {
    shape_ = saved;
  }
  if (saved.block_size != shape_.block_size || saved.read_only != shape_.read_only) {
    fail(ErrorCode::kMalformedData,
         "cannot restore a disk: its block size or its being read-only has changed");
  }
  if (saved.size > shape_.size) {
    fail(ErrorCode::kInvalidArgument,
         "cannot restore a disk of {} bytes onto one of {}: a disk can grow but not shrink",
         saved.size, shape_.size);
  }
}

}  // namespace hutch::devices
