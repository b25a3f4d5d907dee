// Each file of a snapshot, damaged. The devices' saved state is in their own targets.

#include "base/format.h"
#include "base/io.h"
#include "base/temporary_folder.h"
#include "hutch/error.h"
#include "layers/layered_memory.h"
#include "layers/scratch_disk.h"
#include "sandbox/store/hash.h"
#include "sandbox/store/manifest.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/layers/layers.h"
#include "vmm/machine_state.h"
#include "vmm/working_set.h"

namespace hutch::fuzz {
namespace {

constexpr uint64_t kBlocks = 32;

Fd any_layer(Input& input) {
  std::string contents;
  LayerWriter writer([&](Bytes bytes) { contents += to_string_view(bytes); });
  for (uint64_t block = input.below(8); block < kBlocks - 3; block += 3 + input.below(16)) {
    if (input.one_in(2)) {
      writer.add_zeros(block, 1 + input.below(3));
    } else {
      writer.add_data(block, to_bytes(std::string(kBlockSize, input.any<char>())));
    }
  }
  writer.finish();
  return make_memory_file(input.one_in(2) ? input.damage(contents) : contents);
}

std::string contents_of(std::vector<Fd> layers) {
  const LayeredMemory memory(kBlocks * kBlockSize, LayerStack(std::move(layers)));
  return std::string(to_string_view(memory.bytes()));
}

// Whatever stack is accepted reads the same when it is mapped and when it is merged.
void try_layers(Input& input) {
  std::vector<Fd> layers;
  std::vector<Fd> copies;
  for (uint32_t left = 1 + input.below(3); left > 0; --left) {
    layers.push_back(any_layer(input));
    copies.push_back(duplicate(layers.back().get()));
  }
  const std::string mapped = contents_of(std::move(copies));
  const LayerStack stack(std::move(layers));
  std::vector<Fd> merged;
  merged.push_back(make_layer([&](LayerWriter& writer) { stack.merge_into(writer); }));
  require(contents_of(std::move(merged)) == mapped);
}

void try_scratch(Input& input) {
  ScratchRecord record;
  for (uint32_t left = input.below(4); left > 0; --left) {
    const auto state = input.one_in(2) ? ScratchRecord::State::kData : ScratchRecord::State::kZero;
    record.set(input.below(kBlocks), 1 + input.below(4), state);
  }
  const auto point = input.one_in(2) ? ScratchPoint::kLastFlush : ScratchPoint::kQuiesced;
  const Fd file = make_memory_file("");
  resize_file(file.get(), ScratchRecord::offset_of_block(input.below(2 * kBlocks)));
  for (const auto& write : record.update_for(point).writes) {
    write_at(file.get(), write.offset, to_bytes(input.damage(write.bytes)));
  }
  const Fd layer = make_layer([&](LayerWriter& writer) {
    append_scratch(file.get(), kBlocks * kBlockSize, point, writer);
  });
  for (const Extent& extent : read_extents(layer.get())) {
    require(extent.end() <= kBlocks);
  }
}

// The checksum is recomputed after the damage. Otherwise the parser would never see the text.
void try_manifest(Input& input) {
  static const TemporaryFolder folder;
  static const Path path = folder.path() / "manifest";
  static const std::string sound = [] {
    const SavedMachine machine{.memory = {{}}, .working_set = StoredFile(), .volumes = {{}}};
    write_manifest(path, {.disk = {{}}, .machine = machine}, Durability::kCached);
    const std::string text = read_file(path);
    return text.substr(0, text.find('\n'));
  }();
  const std::string line = input.damage(sound);
  const Fd file = make_memory_file(fmt::format("{}\n{}\n", line, hash_of(line)));
  read_manifest(fmt::format("/proc/self/fd/{}", file.get())).own_bytes();
}

void try_file(Input& input) {
  switch (input.below(6)) {
    case 0: {
      const std::string state = vmm::encode_machine_state({{.cpuid = {{}}, .vcpus = {{}}}});
      vmm::read_machine_state(make_memory_file(input.damage(state)).get());
      break;
    }
    case 1: {
      const std::string working_set = vmm::encode_working_set(vmm::WorkingSet(3));
      vmm::read_working_set(make_memory_file(input.damage(working_set)).get());
      break;
    }
    case 2:
      try_scratch(input);
      break;
    case 3:
      try_manifest(input);
      break;
    default:
      try_layers(input);
  }
}

}  // namespace

void run(Input& input) {
  try {
    try_file(input);
  } catch (const Error& error) {
    require(error.code() == ErrorCode::kMalformedData || error.code() == ErrorCode::kUnsupported ||
            error.code() == ErrorCode::kSnapshotDamaged);
  }
}

}  // namespace hutch::fuzz
