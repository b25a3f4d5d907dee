#include "layers/layered_memory.h"

#include <sys/mman.h>

#include <array>
#include <cstring>
#include <optional>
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
  Fd layer = make_memory_file("");
  const auto sink = [&](Bytes bytes) { write_all(layer.get(), bytes); };
  memory.changes(pagemap).write(sink, sink);
  return layer;
}

// The byte that fills each page, or nothing for a page that has been discarded.
using Model = std::vector<std::optional<char>>;

// Runs are mostly short, and now and then longer than a huge page.
void change_at_random(std::mt19937& random, LayeredMemory& memory, Model& model) {
  const uint64_t first = random() % model.size();
  const uint64_t longest = std::array{6, 6, 80, 1200}[random() % 4];
  const uint64_t count = std::min<uint64_t>(1 + random() % longest, model.size() - first);
  const MutableBytes pages = memory.bytes().subspan(first * kBlockSize, count * kBlockSize);
  std::optional<char> value;
  if (random() % 3 == 0) {
    memory.discard(pages);
  } else {
    value = static_cast<char>(random() % 3);
    std::memset(pages.data(), *value, pages.size());
  }
  std::ranges::fill(std::span(model).subspan(first, count), value);
}

bool agrees(const LayeredMemory& memory, const Model& model) {
  for (size_t page = 0; page < model.size(); ++page) {
    const Bytes bytes = memory.bytes().subspan(page * kBlockSize, kBlockSize);
    if (model[page] && to_string_view(bytes) != std::string(kBlockSize, *model[page])) {
      return false;
    }
  }
  return true;
}

TEST_CASE("memory keeps its contents through any mix of writes, discards, forks and wakes") {
  const Pagemap pagemap(GENERATE(Pagemap::Method::kBest, Pagemap::Method::kReadEntries));
  const size_t max_mapped_runs = GENERATE(3, 1000);
  std::mt19937 random(GENERATE(range(0, 5)));

  Model model(1800, '\0');
  const uint64_t size = model.size() * kBlockSize;
  std::vector<Fd> layers;
  LayeredMemory memory(size, {}, max_mapped_runs);
  const auto change_some = [&] {
    for (int change = 0; change < 8; ++change) {
      change_at_random(random, memory, model);
    }
  };
  for (int round = 0; round < 12; ++round) {
    change_some();
    layers.push_back(save(memory, pagemap));
    LayeredMemory restored(size, stack_of(layers), max_mapped_runs);
    REQUIRE(agrees(restored, model));
    const uint32_t choice = random() % 4;
    if (choice == 0) {
      memory = std::move(restored);
    } else if (choice == 1) {
      layers.pop_back();  // The save failed.
    } else {
      change_some();  // The guest runs on during a fork's save.
      memory.rebase(stack_of(layers));
    }
    REQUIRE(agrees(memory, model));
  }
}

TEST_CASE("a discard frees small runs too, and they leave the next save") {
  const Pagemap pagemap;
  LayeredMemory memory(4 * kMiB, {});
  std::vector<Fd> layers;
  layers.push_back(save(memory, pagemap));
  memory.rebase(stack_of(layers));
  std::ranges::fill(memory.bytes(), std::byte{1});
  for (uint64_t offset = 0; offset < memory.bytes().size(); offset += 4 * kBlockSize) {
    memory.discard(memory.bytes().subspan(offset, 3 * kBlockSize));
  }
  uint64_t held = 0;
  pagemap.visit(Pagemap::Kind::kPresent, memory.bytes(),
                [&](Bytes pages) { held += pages.size(); });
  CHECK(held == kMiB);
  CHECK(read_extents(save(memory, pagemap).get()).size() == kMiB / kBlockSize);
}

TEST_CASE("a restore holds a few scattered pages, and no huge page around each") {
  std::vector<Fd> layers;
  layers.push_back(make_layer([](LayerWriter&) {}));
  layers.push_back(make_layer([](LayerWriter& writer) {
    for (uint64_t page = 7; page < 4096; page += 512) {
      writer.add_data(page, to_bytes(std::string(kBlockSize, 'x')));
    }
  }));
  const LayeredMemory memory(16 * kMiB, stack_of(layers));
  uint64_t held = 0;
  Pagemap().visit(Pagemap::Kind::kPresent, memory.bytes(),
                  [&](Bytes pages) { held += pages.size(); });
  CHECK(held == 8 * kBlockSize);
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
