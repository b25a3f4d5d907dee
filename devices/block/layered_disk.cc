#include "devices/block/layered_disk.h"

#include <utility>

#include "base/fail.h"
#include "base/file.h"
#include "base/io.h"

namespace hutch::devices {

using State = ScratchRecord::State;

LayeredDisk::Files::Files(IoRing& ring, LayerStack below, Fd empty_scratch)
    : stack(std::move(below)),
      scratch_fd(std::move(empty_scratch)),
      scratch(ring, scratch_fd.get()) {
  if (file_size(scratch_fd.get()) != 0) {
    fail(ErrorCode::kInvalidArgument, "a disk's scratch file must start empty");
  }
  for (const Fd& layer : stack.layers()) {
    layers.emplace_back(ring, layer.get());
  }
}

LayeredDisk::LayeredDisk(IoRing& ring, LayerStack stack, Fd scratch, uint64_t size)
    : ring_(ring), size_(size), files_(ring, std::move(stack), std::move(scratch)) {
  if (size % kBlockSize != 0 || size > kMaxDiskSize) {
    fail(ErrorCode::kInvalidArgument,
         "a disk cannot have {} bytes: its size is a multiple of 4 KiB, up to 1 TiB", size);
  }
}

void LayeredDisk::rebase(LayerStack stack, Fd scratch) {
  files_ = Files(ring_, std::move(stack), std::move(scratch));
}

Task LayeredDisk::read(Range range, virtio::Writer& target) {
  const uint64_t end = (range.offset + range.size) / kBlockSize;
  for (uint64_t block = range.offset / kBlockSize; block < end;) {
    ScratchRecord::Run run = files_.record.run_at(block, end - block);
    const IoRing::File* file = run.state == State::kData ? &files_.scratch : nullptr;
    uint64_t offset = ScratchRecord::offset_of_block(block);
    if (run.state == State::kUnchanged) {
      const LayerStack::Run below = files_.stack.run_at(block, run.count);
      run.count = below.count;
      file = below.zero ? nullptr : &files_.layers[below.layer];
      offset = below.file_offset;
    }

    const uint64_t size = run.count * kBlockSize;
    if (file == nullptr) {
      target.write_zeros(size);
    } else {
      co_await file->read(offset, target.vectors(size));
      target.skip(size);
    }
    block += run.count;
  }
}

Task LayeredDisk::write(Range range, virtio::Reader& source) {
  const uint64_t first = range.offset / kBlockSize;
  co_await files_.scratch.write(ScratchRecord::offset_of_block(first), source.vectors(range.size));
  source.skip(range.size);
  files_.record.set(first, range.size / kBlockSize, State::kData);
}

Task LayeredDisk::zero(Range range) {
  const uint64_t first = range.offset / kBlockSize;
  const uint64_t end = first + (range.size / kBlockSize);
  try {
    co_await files_.scratch.punch_hole(ScratchRecord::offset_of_block(first), range.size);
  } catch (const Error& error) {
    // The hole only saves space. It is the record that makes the blocks zero.
    if (error.code() != ErrorCode::kUnsupported) {
      throw;
    }
  }
  // Only what hides data needs recording, so trimming a large empty disk costs no memory.
  for (uint64_t block = first; block < end;) {
    const LayerStack::Run below = files_.stack.run_at(block, end - block);
    files_.record.set(block, below.count, below.zero ? State::kUnchanged : State::kZero);
    block = below.end();
  }
}

// A record that named a block before the block's data was durable would, after a power cut, hide
// the old contents behind a hole. So: copy the record, sync the data, and only then write the copy.
Task LayeredDisk::flush() {
  ScratchRecord::Update update = files_.record.update_for(ScratchPoint::kLastFlush);
  co_await files_.scratch.sync();
  if (update.writes.empty()) {
    co_return;
  }
  for (; !unsynced_.empty(); unsynced_.pop_back()) {
    co_await unsynced_.back().sync();
  }
  for (ScratchRecord::Update::Write& write : update.writes) {
    std::vector<iovec> buffer{{write.bytes.data(), write.bytes.size()}};
    co_await files_.scratch.write(write.offset, std::move(buffer));
  }
  co_await files_.scratch.sync();
  files_.record.mark_flushed(update);
}

void LayeredDisk::prepare_to_save() {
  for (const auto& write : files_.record.update_for(ScratchPoint::kQuiesced).writes) {
    write_at(files_.scratch_fd.get(), write.offset, to_bytes(write.bytes));
  }
}

}  // namespace hutch::devices
