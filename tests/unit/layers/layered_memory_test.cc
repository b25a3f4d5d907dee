#include "layers/layered_memory.h"

#include <sys/mman.h>

#include <random>

#include "base/codec.h"
#include "base/io.h"
#include "base/size.h"
#include "tests/unit/catch.h"
#include "tests/unit/layers/layers.h"

namespace hutch {
namespace {

LayerStack stack_of(const std::vector<Fd>& layers) {
  std::vector<Fd> copies;
  copies.reserve(layers.size());
  for (const Fd& layer : layers) {
    copies.push_back(duplicate(layer.get()));
  }
  return LayerStack(std::move(copies));
}

Fd save(const LayeredMemory& memory, const Pagemap& pagemap) {
  return make_layer([&](LayerWriter& writer) { memory.save_changes(pagemap, writer); });
}

void change_at_random(std::mt19937& random, LayeredMemory& memory, std::string& model) {
  const uint64_t pages = model.size() / kBlockSize;
  const uint64_t first = random() % pages;
  const uint64_t offset = first * kBlockSize;
  const uint64_t size = std::min<uint64_t>(1 + random() % 6, pages - first) * kBlockSize;
  const char value = static_cast<char>(random() % 3);
  if (random() % 4 == 0) {
    memory.discard(memory.bytes().subspan(offset, size));
    model.replace(offset, size, size, '\0');
  } else {
    std::ranges::fill(memory.bytes().subspan(offset, size), static_cast<std::byte>(value));
    model.replace(offset, size, size, value);
  }
}

TEST_CASE("memory keeps its contents through any mix of writes, discards, forks and wakes") {
  const Pagemap pagemap(GENERATE(Pagemap::Method::kBest, Pagemap::Method::kReadEntries));
  const size_t max_mapped_runs = GENERATE(3, 1000);
  std::mt19937 random(GENERATE(range(0, 10)));

  std::string model(200 * kBlockSize, '\0');
  std::vector<Fd> layers;
  LayeredMemory memory(model.size(), {}, max_mapped_runs);
  for (int round = 0; round < 12; ++round) {
    for (int change = 0; change < 15; ++change) {
      change_at_random(random, memory, model);
    }
    layers.push_back(save(memory, pagemap));
    if (random() % 2 == 0) {
      memory.rebase(stack_of(layers));
    } else {
      memory = LayeredMemory(model.size(), stack_of(layers), max_mapped_runs);
    }
    REQUIRE((to_string_view(memory.bytes()) == model));
  }
}

TEST_CASE("a snapshot holds only the pages that differ") {
  const Pagemap pagemap(GENERATE(Pagemap::Method::kBest, Pagemap::Method::kReadEntries));
  LayeredMemory first(kGiB, {});
  std::ranges::fill(first.bytes().first(100 * kBlockSize), std::byte{1});
  std::vector<Fd> layers;
  layers.push_back(save(first, pagemap));

  LayeredMemory second(kGiB, stack_of(layers));
  second.bytes()[5 * kBlockSize] = std::byte{1};
  second.bytes()[7 * kBlockSize] = std::byte{2};
  second.bytes()[500 * kBlockSize] = std::byte{0};
  second.discard(second.bytes().subspan(90 * kBlockSize, 50 * kBlockSize));

  const std::vector<Extent> extents = read_extents(save(second, pagemap).get());
  CHECK(encode(extents) == encode(std::vector<Extent>{{7, 1, false}, {90, 10, true}}));
}

TEST_CASE("a page that the host has replaced by its zero page is saved as zeros") {
  const Pagemap pagemap(GENERATE(Pagemap::Method::kBest, Pagemap::Method::kReadEntries));
  std::vector<Fd> layers;
  layers.push_back(make_layer([](LayerWriter&) {}));
  layers.push_back(make_layer(
      [](LayerWriter& writer) { writer.add_data(3, to_bytes(std::string(kBlockSize, 'x'))); }));
  const LayeredMemory memory(100 * kBlockSize, stack_of(layers));

  // So short a run is a copy in anonymous memory. Dropping the page and reading it maps the zero
  // page there, as the split of a huge page does.
  const MutableBytes page = memory.bytes().subspan(3 * kBlockSize, kBlockSize);
  REQUIRE(::madvise(page.data(), page.size(), MADV_DONTNEED) == 0);
  REQUIRE(is_all_zero(page));
  CHECK(encode(read_extents(save(memory, pagemap).get())) ==
        encode(std::vector<Extent>{{3, 1, true}}));
}

TEST_CASE("thousands of scattered pages are all saved") {
  const Pagemap pagemap;
  LayeredMemory first(GENERATE(5000, 5120, 6144) * kBlockSize, {});
  std::vector<Fd> layers;
  layers.push_back(save(first, pagemap));
  first.rebase(stack_of(layers));
  for (size_t offset = 0; offset < first.bytes().size(); offset += 2 * kBlockSize) {
    first.bytes()[offset] = std::byte{1};
  }
  CHECK(read_extents(save(first, pagemap).get()).size() == first.bytes().size() / kBlockSize / 2);
}

TEST_CASE("a layer that is larger than the memory is refused") {
  std::vector<Fd> layers;
  layers.push_back(make_layer(
      [](LayerWriter& writer) { writer.add_data(10, to_bytes(std::string(kBlockSize, 'x'))); }));
  const auto load = [&] { LayeredMemory(10 * kBlockSize, stack_of(layers)); };
  CHECK(mentions(error_of(load), "past the end of memory"));
}

}  // namespace
}  // namespace hutch
