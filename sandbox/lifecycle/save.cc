#include "sandbox/lifecycle/save.h"

#include <algorithm>

#include "base/fail.h"
#include "devices/block/io_ring.h"
#include "layers/scratch_disk.h"
#include "sandbox/lifecycle/volumes.h"
#include "sandbox/monitor/monitor.h"
#include "sandbox/store/compaction.h"

namespace hutch {
namespace {

void push_layer(Store& store, std::vector<StoredFile>& stack, Draft& layer) {
  stack.push_back(layer.commit());
  if (const std::optional<Merge> merge = merge_top(store, stack, kMaxDepth)) {
    merge->apply_to(stack);
  }
}

void save_disk(Store& store, Manifest& manifest, const Path& scratch, ScratchPoint point) {
  Draft layer = store.draft();
  LayerWriter writer = layer.layer_writer();
  append_scratch(open_file(scratch, O_RDONLY).get(), manifest.shape.disk, point, writer);
  if (!writer.empty()) {
    writer.finish();
    push_layer(store, manifest.disk, layer);
  }
}

void save_memory(Store& store, const FrozenMachine& machine, uint64_t size,
                 std::vector<StoredFile>& stack) {
  Draft layer = store.draft();
  machine.save_memory([&](Bytes bytes) { layer.write(bytes); });
  const std::vector<Extent> extents = read_extents(layer.flush());
  if (!extents.empty() && extents.back().end() > size / kBlockSize) {
    fail(ErrorCode::kMalformedData, "the monitor saved pages past the end of memory");
  }
  push_layer(store, stack, layer);
}

// Linux reports a failed writeback only once, so a later save would succeed without the lost data.
// SyncFailure makes the caller end the guest instead.
void require_written(int result, const Path& disk) {
  if (result < 0) {
    const std::error_code cause(errno, std::generic_category());
    throw devices::SyncFailure(
        error_code_of_errno(cause.value()),
        fmt::format("the host failed to sync {}: {}", disk.native(), cause.message()));
  }
}

// A pause promises that the guest's writes are durable, whether or not the guest flushed them.
void sync_volumes(const Store& store, const Manifest& manifest) {
  for (const AttachedVolume& volume : manifest.volumes) {
    if (!volume.mount.read_only) {
      const Path path = store.path_of(Store::Kind::kVolume, volume.mount.volume_id);
      const Fd file = open_file(path, O_RDONLY);
      require_written(::fsync(file.get()), path);
    }
  }
}

}  // namespace

FrozenMachine FrozenMachine::of(Monitor& monitor, const Shape& shape) {
  return {.save_state = std::bind_front(&Monitor::save_state, &monitor),
          .save_memory = std::bind_front(&Monitor::save_memory, &monitor, shape.memory)};
}

Fd make_scratch(const Path& path) {
  remove_file(path);
  return open_file(path, O_RDWR | O_CREAT | O_EXCL);
}

Manifest save_machine(Store& store, const FrozenMachine& frozen, Manifest base,
                      const Path& scratch) {
  SavedMachine machine = base.machine.value_or(SavedMachine{});
  Draft state = store.draft();
  frozen.save_state([&](Bytes bytes) { state.write(bytes); });
  save_memory(store, frozen, base.shape.memory, machine.memory);
  machine.state = state.commit();
  save_disk(store, base, scratch, ScratchPoint::kQuiesced);
  // This starts no write. It only reports a failed writeback of the scratch file, after which the
  // blocks that save_disk() has just read could be stale.
  const Fd written = open_file(scratch, O_RDONLY);
  require_written(::sync_file_range(written.get(), 0, 1, SYNC_FILE_RANGE_WAIT_BEFORE), scratch);
  sync_volumes(store, base);
  machine.volumes = stamp_volumes(store, base.volumes);
  store.sync();

  base.machine = std::move(machine);
  base.saved_by_itself = true;
  ++base.generation;
  return base;
}

Manifest salvage_disk(Store& store, Manifest base, const Path& scratch) {
  if (file_exists(scratch)) {
    save_disk(store, base, scratch, ScratchPoint::kLastFlush);
    store.sync();
  }
  base.machine.reset();
  ++base.generation;
  return base;
}

vmm::RebaseSpec describe_rebase(Store& store, const Manifest& saved, Fd empty_scratch) {
  return {
      .memory_layers = store.open_all(saved.machine.value_or(SavedMachine{}).memory),
      .disk_layers = store.open_all(saved.disk),
      .scratch = std::move(empty_scratch),
  };
}

uint64_t bytes_added(Manifest before, Manifest after) {
  const std::vector<StoredFile*> old_files = before.files();
  uint64_t total = 0;
  for (const StoredFile* file : after.files()) {
    if (std::ranges::find(old_files, file->name, &StoredFile::name) == old_files.end()) {
      total += file->size;
    }
  }
  return total;
}

}  // namespace hutch
