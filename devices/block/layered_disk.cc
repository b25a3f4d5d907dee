#include "devices/block/layered_disk.h"

#include <utility>

#include "base/fail.h"
#include "base/file.h"
#include "base/io.h"

namespace hutch::devices {

using State = ScratchRecord::State;

LayeredDisk::Layers::Layers(IoRing& ring, LayerStack below) : stack(std::move(below)) {
  for (const Fd& layer : stack.layers()) {
    files.emplace_back(ring, layer.get());
  }
}

LayeredDisk::Scratch::Scratch(IoRing& ring, Fd empty) : fd(std::move(empty)), file(ring, fd.get()) {
  if (file_size(fd.get()) != 0) {
    fail(ErrorCode::kInvalidArgument, "a disk's scratch file must start empty");
  }
}

LayeredDisk::LayeredDisk(IoRing& ring, LayerStack stack, Fd scratch, uint64_t size)
    : ring_(ring),
      size_(size),
      layers_(std::make_shared<Layers>(ring, std::move(stack))),
      scratches_{std::make_shared<Scratch>(ring, std::move(scratch))} {
  if (size % kBlockSize != 0 || size > kMaxDiskSize) {
    fail(ErrorCode::kInvalidArgument,
         "a disk cannot have {} bytes: its size is a multiple of 4 KiB, up to 1 TiB", size);
  }
}

void LayeredDisk::seal(Fd next_scratch) {
  scratches_.push_back(std::make_shared<Scratch>(ring_, std::move(next_scratch)));
}

void LayeredDisk::rebase(LayerStack stack) {
  layers_ = std::make_shared<Layers>(ring_, std::move(stack));
  scratches_.erase(scratches_.begin(), scratches_.end() - 1);
}

LayeredDisk::Place LayeredDisk::find(uint64_t first, uint64_t max_count, size_t depth) const {
  while (depth > 0) {
    const std::shared_ptr<Scratch>& scratch = scratches_[--depth];
    const auto [state, count] = scratch->record.run_at(first, max_count);
    if (state == State::kData) {
      return {{scratch, &scratch->file}, ScratchRecord::offset_of_block(first), count};
    }
    if (state == State::kZero) {
      return {.count = count};
    }
    max_count = count;
  }
  const LayerStack::Run run = layers_->stack.run_at(first, max_count);
  if (run.zero) {
    return {.count = run.count};
  }
  return {{layers_, &layers_->files[run.layer]}, run.file_offset, run.count};
}

Task LayeredDisk::read(Range range, virtio::Writer& target) {
  const uint64_t end = (range.offset + range.size) / kBlockSize;
  for (uint64_t block = range.offset / kBlockSize; block < end;) {
    const Place place = find(block, end - block, scratches_.size());
    const uint64_t size = place.count * kBlockSize;
    if (place.file) {
      co_await place.file->read(place.offset, target.vectors(size));
      target.skip(size);
    } else {
      target.write_zeros(size);
    }
    block += place.count;
  }
}

Task LayeredDisk::write(Range range, virtio::Reader& source) {
  Scratch& scratch = *scratches_.back();
  const uint64_t first = range.offset / kBlockSize;
  co_await scratch.file.write(ScratchRecord::offset_of_block(first), source.vectors(range.size));
  source.skip(range.size);
  scratch.record.set(first, range.size / kBlockSize, State::kData);
}

Task LayeredDisk::zero(Range range) {
  Scratch& scratch = *scratches_.back();
  const uint64_t first = range.offset / kBlockSize;
  const uint64_t end = first + (range.size / kBlockSize);
  try {
    co_await scratch.file.punch_hole(ScratchRecord::offset_of_block(first), range.size);
  } catch (const Error& error) {
    // The hole only saves space. It is the record that makes the blocks zero.
    if (error.code() != ErrorCode::kUnsupported) {
      throw;
    }
  }
  // Only what hides data needs recording, so trimming a large empty disk costs no memory.
  for (uint64_t block = first; block < end;) {
    const Place below = find(block, end - block, scratches_.size() - 1);
    scratch.record.set(block, below.count, below.file ? State::kZero : State::kUnchanged);
    block += below.count;
  }
}

// After a crash, each scratch file is read as of its last flush. So the sealed ones go first, and a
// block of a later file never lies over a hole in an earlier one.
Task LayeredDisk::flush() {
  const std::vector<std::shared_ptr<Scratch>> scratches = scratches_;
  for (const std::shared_ptr<Scratch>& scratch : scratches) {
    if (!scratch->is_final) {
      co_await flush_scratch(scratch);
      scratch->is_final = scratch != scratches.back();
    }
  }
}

// A record that named a block before the block's data was durable would, after a power cut, hide
// the old contents behind a hole. So: copy the record, sync the data, and only then write the copy.
Task LayeredDisk::flush_scratch(std::shared_ptr<Scratch> scratch) {
  ScratchRecord::Update update = scratch->record.update_for(ScratchPoint::kLastFlush);
  co_await scratch->file.sync();
  if (update.writes.empty()) {
    co_return;
  }
  for (; !unsynced_.empty(); unsynced_.pop_back()) {
    co_await unsynced_.back().sync();
  }
  for (ScratchRecord::Update::Write& write : update.writes) {
    std::vector<iovec> buffer{{write.bytes.data(), write.bytes.size()}};
    co_await scratch->file.write(write.offset, std::move(buffer));
  }
  co_await scratch->file.sync();
  scratch->record.mark_flushed(update);
}

void LayeredDisk::prepare_to_save() {
  const Scratch& scratch = *scratches_.back();
  for (const auto& write : scratch.record.update_for(ScratchPoint::kQuiesced).writes) {
    write_at(scratch.fd.get(), write.offset, to_bytes(write.bytes));
  }
}

}  // namespace hutch::devices
