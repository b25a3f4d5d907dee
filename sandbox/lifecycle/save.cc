#include "sandbox/lifecycle/save.h"

#include <algorithm>

#include "base/fail.h"
#include "devices/block/io_ring.h"
#include "layers/scratch_disk.h"
#include "sandbox/lifecycle/volumes.h"
#include "sandbox/monitor/control_channel.h"
#include "sandbox/store/compaction.h"

namespace hutch {
namespace {

// A guest's needs change as it works, so every so many saves its working set is recorded anew.
constexpr uint64_t kSavesPerWorkingSet = 8;

void push_layer(Store& store, std::vector<StoredFile>& stack, StoredFile layer,
                const std::stop_token& stop) {
  stack.push_back(std::move(layer));
  if (const std::optional<Merge> merge = merge_top(store, stack, kMaxDepth, stop)) {
    merge->apply_to(stack);
  }
}

void save_disk(Store& store, Manifest& manifest, const OpenScratches& scratches, ScratchPoint point,
               UnsyncedFiles& unsynced, const std::stop_token& stop) {
  for (const Fd& scratch : scratches.files) {
    Draft layer = store.draft(stop);
    LayerWriter writer = layer.layer_writer();
    append_scratch(scratch.get(), manifest.shape.disk, point, writer);
    if (!writer.empty()) {
      writer.finish();
      push_layer(store, manifest.disk, unsynced.add(layer), stop);
    }
  }
}

StoredFile save_memory(Store& store, const FrozenMachine& machine, uint64_t size,
                       UnsyncedFiles& unsynced, const std::stop_token& stop) {
  Draft layer = store.draft(stop);
  machine.save_memory([&](Bytes bytes) { layer.write(bytes); });
  const std::vector<Extent> extents = read_extents(layer.flush());
  if (!extents.empty() && extents.back().end() > size / kBlockSize) {
    fail(ErrorCode::kMalformedData, "the monitor saved pages past the end of memory");
  }
  return unsynced.add(layer);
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

}  // namespace

FrozenMachine FrozenMachine::of(ControlChannel& source, const Shape& shape) {
  return {.save_state = std::bind_front(&ControlChannel::save_state, &source),
          .save_memory = std::bind_front(&ControlChannel::save_memory, &source, shape.memory)};
}

Fd make_scratch(const Path& path) {
  remove_file(path);
  return open_file(path, O_RDWR | O_CREAT | O_EXCL);
}

OpenScratches::OpenScratches(const RunFolder& folder, uint64_t generation)
    : paths(folder.scratches(generation)) {
  for (const Path& path : paths) {
    files.push_back(open_file(path, O_RDONLY));
  }
}

Manifest save_machine(Store& store, const FrozenMachine& frozen, Manifest base,
                      const OpenScratches& scratches, UnsyncedFiles& unsynced,
                      const std::stop_token& stop) {
  if (scratches.files.empty()) {
    fail(ErrorCode::kFileNotFound, "the file with its disk's changes is missing");
  }
  SavedMachine machine = base.machine.value_or(SavedMachine{});
  Draft state = store.draft(stop);
  frozen.save_state([&](Bytes bytes) { state.write(bytes); });
  push_layer(store, machine.memory, save_memory(store, frozen, base.shape.memory, unsynced, stop),
             stop);
  machine.state = unsynced.add(state);
  save_disk(store, base, scratches, ScratchPoint::kQuiesced, unsynced, stop);
  for (size_t index = 0; index < scratches.files.size(); ++index) {
    // This starts no write. It only reports a failed writeback of the scratch file, after which the
    // blocks that save_disk() has just read could be stale.
    require_written(
        ::sync_file_range(scratches.files[index].get(), 0, 1, SYNC_FILE_RANGE_WAIT_BEFORE),
        scratches.paths[index]);
  }
  machine.volumes = stamp_volumes(store, base.volumes);
  if (++base.generation % kSavesPerWorkingSet == 0) {
    machine.own_working_set.reset();
  }
  base.machine = std::move(machine);
  base.saved_by_itself = true;
  base.snapshot_id.clear();
  return base;
}

void sync_volumes(const Store& store, const Manifest& manifest) {
  for (const AttachedVolume& volume : manifest.volumes) {
    if (!volume.mount.read_only) {
      const Path path = store.path_of(Store::Kind::kVolume, volume.mount.volume_id);
      const Fd file = open_file(path, O_RDONLY);
      require_written(::fsync(file.get()), path);
    }
  }
}

Manifest salvage_disk(Store& store, Manifest base, const OpenScratches& scratches,
                      const std::stop_token& stop) {
  UnsyncedFiles unsynced(store);
  save_disk(store, base, scratches, ScratchPoint::kLastFlush, unsynced, stop);
  unsynced.sync();
  base.machine.reset();
  ++base.generation;
  return base;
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
