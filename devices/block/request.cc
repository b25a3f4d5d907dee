#include "devices/block/request.h"

#include <linux/virtio_blk.h>

namespace hutch::devices {
namespace {

using Kind = BlockRequest::Kind;

BlockRequest check_range(Kind kind, uint64_t sector, uint64_t size, const Disk::Shape& shape) {
  const uint64_t max_size = kind == Kind::kZero ? kMaxZeroSize : kMaxSegments * kMaxSegmentSize;
  // Compared as sectors first, so that the product cannot wrap.
  if (size > max_size || sector > shape.size / kSectorSize) {
    return {Kind::kInvalid};
  }
  const BlockRequest request{kind, {.offset = sector * kSectorSize, .size = size}};
  const bool inside = size <= shape.size - request.range.offset;
  const bool aligned = request.range.offset % shape.block_size == 0 && size % shape.block_size == 0;
  if (!inside || !aligned || (shape.read_only && request.changes_disk())) {
    return {Kind::kInvalid};
  }
  return request;
}

// A discard may leave anything behind, so zeros serve for it too.
BlockRequest parse_zeroing(virtio::Reader& reader, uint32_t known_flags, const Disk::Shape& shape) {
  const auto segment = reader.read<virtio_blk_discard_write_zeroes>();
  if (!segment || reader.remaining() != 0 || segment->num_sectors == 0) {
    return {Kind::kInvalid};
  }
  if ((segment->flags & ~known_flags) != 0) {
    return {Kind::kUnsupported};
  }
  return check_range(Kind::kZero, segment->sector, uint64_t{segment->num_sectors} * kSectorSize,
                     shape);
}

}  // namespace

BlockRequest BlockRequest::parse(virtio::Chain& chain, const Disk::Shape& shape) {
  const auto header = chain.reader().read<virtio_blk_outhdr>();
  if (!header) {
    return {Kind::kInvalid};
  }
  const size_t room = chain.writer().remaining() - 1;
  switch (header->type) {
    case VIRTIO_BLK_T_IN:
      return check_range(Kind::kRead, header->sector, room, shape);
    case VIRTIO_BLK_T_OUT:
      return check_range(Kind::kWrite, header->sector, chain.reader().remaining(), shape);
    case VIRTIO_BLK_T_DISCARD:
      return parse_zeroing(chain.reader(), 0, shape);
    case VIRTIO_BLK_T_WRITE_ZEROES:
      return parse_zeroing(chain.reader(), VIRTIO_BLK_WRITE_ZEROES_FLAG_UNMAP, shape);
    case VIRTIO_BLK_T_FLUSH:
      return {Kind::kFlush};
    case VIRTIO_BLK_T_GET_ID:
      return {room >= VIRTIO_BLK_ID_BYTES ? Kind::kGetSerial : Kind::kInvalid};
    default:
      return {Kind::kUnsupported};
  }
}

}  // namespace hutch::devices
