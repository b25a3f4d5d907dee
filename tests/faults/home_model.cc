#include "tests/faults/home_model.h"

#include "base/fail.h"
#include "layers/layer_stack.h"

namespace hutch {
namespace {

constexpr size_t kBlocks = 4;

void write_layer(std::string_view blocks, const LayerWriter::Sink& sink) {
  LayerWriter writer(sink);
  for (size_t block = 0; block < blocks.size(); ++block) {
    if (blocks[block] != '.') {
      writer.add_data(block, to_bytes(std::string(kBlockSize, blocks[block])));
    }
  }
  writer.finish();
}

std::string read_blocks(std::vector<Fd> layers) {
  std::string bytes(kBlocks * kBlockSize, '\0');
  LayerStack(std::move(layers)).read(0, to_mutable_bytes(bytes));
  std::string blocks;
  for (size_t offset = 0; offset < bytes.size(); offset += kBlockSize) {
    const char fill = bytes[offset];
    const bool is_even = bytes.compare(offset, kBlockSize, std::string(kBlockSize, fill)) == 0;
    blocks += is_even ? std::max(fill, '.') : '?';
  }
  return blocks;
}

// The files are copies, whose new change times make the store hash them.
std::string describe(Store& store, const Manifest& manifest, const std::vector<Path>& scratches) {
  std::vector<Fd> disk = store.open_all(manifest.disk);
  for (const Path& scratch : scratches) {
    disk.push_back(make_memory_file(""));
    LayerWriter writer([&](Bytes bytes) { write_all(disk.back().get(), bytes); });
    append_scratch(open_file(scratch, O_RDONLY).get(), manifest.shape.disk,
                   ScratchPoint::kLastFlush, writer);
    writer.finish();
  }
  std::string memory = "none";
  store.open(manifest.image);
  if (manifest.machine) {
    store.open(manifest.machine->state);
    if (manifest.machine->own_working_set) {
      store.open(*manifest.machine->own_working_set);
    }
    memory = read_blocks(store.open_all(manifest.machine->memory));
  }
  return memory + " " + read_blocks(std::move(disk));
}

}  // namespace

StoredFile add_layer(Store& store, std::string_view blocks) {
  Draft draft = store.draft();
  write_layer(blocks, [&](Bytes bytes) { draft.write(bytes); });
  return draft.commit();
}

FrozenMachine frozen_with(std::string_view memory) {
  return {.save_state = [](const FrozenMachine::Sink& sink) { sink(to_bytes("registers")); },
          .save_memory = std::bind_front(write_layer, memory)};
}

SandboxFiles::Start ScratchWriter::start() {
  return [this](const Manifest&, Scratch scratch) {
    files_.clear();
    files_.push_back({std::move(scratch.file)});
    unsynced_ = std::move(scratch.unsynced);
  };
}

void ScratchWriter::write(std::string_view blocks) {
  for (size_t block = 0; block < blocks.size(); ++block) {
    if (blocks[block] != '.') {
      write_at(files_.back().fd.get(), ScratchRecord::offset_of_block(block),
               to_bytes(std::string(kBlockSize, blocks[block])));
      files_.back().record.set(block, 1, ScratchRecord::State::kData);
    }
  }
}

void ScratchWriter::flush() {
  for (File& scratch : files_) {
    const ScratchRecord::Update update = scratch.record.update_for(ScratchPoint::kLastFlush);
    sync_file(scratch.fd.get());
    for (const Fd& file : std::exchange(unsynced_, {})) {
      sync_file(file.get());
    }
    scratch.write_record(update);
    sync_file(scratch.fd.get());
    scratch.record.mark_flushed(update);
  }
}

void ScratchWriter::quiesce() {
  files_.back().write_record(files_.back().record.update_for(ScratchPoint::kQuiesced));
}

void ScratchWriter::seal(const Fd& next) {
  quiesce();
  files_.push_back({duplicate(next.get())});
}

void ScratchWriter::File::write_record(const ScratchRecord::Update& update) const {
  for (const auto& [offset, bytes] : update.writes) {
    write_at(fd.get(), offset, to_bytes(bytes));
  }
}

HomeContents read_home(const Path& root) {
  Store store(root);
  store.collect_garbage();
  HomeContents contents;
  // A file system that reorders changes can leave the bare folder of what was being made or
  // deleted.
  const auto is_bare = [](const RunFolder& folder) { return !folder.read_manifest_text(); };
  for (const std::string& id : store.ids(Store::Kind::kSnapshot)) {
    if (!is_bare(RunFolder(store.path_of(Store::Kind::kSnapshot, id)))) {
      contents[id] = describe(store, store.read_snapshot(id), {});
    }
  }
  for (const std::string& id : store.ids(Store::Kind::kSandbox)) {
    const RunFolder folder(store.path_of(Store::Kind::kSandbox, id));
    SandboxFiles files(store, id);
    files.lock();
    if (!is_bare(folder) && !files.is_half_made()) {
      const Manifest manifest = folder.read_manifest();
      contents[id] = files.has_run(manifest)
                         ? describe(store, manifest, folder.scratches(manifest.generation))
                         : describe(store, manifest, {}) + " paused";
    }
  }
  return contents;
}

}  // namespace hutch
