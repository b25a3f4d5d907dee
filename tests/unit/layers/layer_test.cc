#include <random>

#include "base/io.h"
#include "layers/layer_stack.h"
#include "tests/unit/catch.h"
#include "tests/unit/layers/layers.h"

namespace hutch {
namespace {

constexpr uint64_t kBlocks = 64;

// Makes a random layer, and applies it to `model` too.
Fd random_layer(std::mt19937& random, std::string& model) {
  return make_layer([&](LayerWriter& writer) {
    for (uint64_t first = random() % 8; first < kBlocks; first += random() % 8) {
      const uint64_t count = std::min<uint64_t>(1 + random() % 12, kBlocks - first);
      std::string data(count * kBlockSize, '\0');
      if (random() % 4 == 0) {
        writer.add_zeros(first, count);
      } else {
        for (uint64_t block = 0; block < count; ++block) {
          data[block * kBlockSize] = static_cast<char>(random());
        }
        writer.add_data(first, to_bytes(data));
      }
      model.replace(first * kBlockSize, data.size(), data);
      first += count;
    }
  });
}

bool reads_as(const LayerStack& stack, const std::string& model) {
  std::string contents(model.size(), 'x');
  stack.read(0, to_mutable_bytes(contents));
  return contents == model;
}

TEST_CASE("a stack reads as its layers applied in order, also with its top merged") {
  std::mt19937 random(GENERATE(range(0, 50)));
  std::string model(kBlocks * kBlockSize, '\0');
  std::vector<Fd> all;
  std::vector<Fd> top;
  std::vector<Fd> compacted;
  for (int depth = 0; depth < 5; ++depth) {
    all.push_back(random_layer(random, model));
    (depth < 2 ? compacted : top).push_back(duplicate(all.back().get()));
  }
  const LayerStack whole_stack(std::move(all));
  CHECK(reads_as(whole_stack, model));

  const LayerStack top_stack(std::move(top));
  compacted.push_back(make_layer([&](LayerWriter& writer) { top_stack.merge_into(writer); }));
  const LayerStack compacted_stack(std::move(compacted));
  CHECK(reads_as(compacted_stack, model));
}

TEST_CASE("a layer with any byte of its index changed is refused or stays within its file") {
  std::mt19937 random(1);
  std::string model(kBlocks * kBlockSize, '\0');
  const Fd layer = random_layer(random, model);
  const uint64_t size = file_size(layer.get());
  std::string contents(size, '\0');
  read_at(layer.get(), 0, to_mutable_bytes(contents));

  for (uint64_t offset = size - size % kBlockSize; offset < size; ++offset) {
    std::string damaged = contents;
    damaged[offset] = static_cast<char>(~damaged[offset]);
    std::vector<Fd> layers;
    layers.push_back(make_memory_file(damaged));
    try {
      const LayerStack stack(std::move(layers));
      for (const LayerStack::Run& run : stack.runs()) {
        REQUIRE((run.zero || run.file_offset + run.count * kBlockSize <= size));
      }
    } catch (const Error& error) {
      REQUIRE(error.code() == ErrorCode::kMalformedData);
    }
  }
}

TEST_CASE("a file that is no layer is refused") {
  const Fd file = make_memory_file(GENERATE("", "short", "long enough to hold the whole footer"));
  CHECK(mentions(error_of([&] { read_extents(file.get()); }), "no valid footer"));
}

}  // namespace
}  // namespace hutch
