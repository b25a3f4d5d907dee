#include "vmm/working_set.h"

#include <array>
#include "base/codec.h"
#include "base/size.h"
#include "layers/layered_memory.h"
#include "tests/unit/catch.h"
#include "tests/unit/layers/layers.h"
#include "vmm/prefaulter.h"

namespace hutch::vmm {
namespace {

constexpr uint64_t kSize = 8 * kMiB;
constexpr GuestAddress kStart{4 * kGiB};

LayerStack full_stack() {
  std::vector<Fd> layers;
  layers.push_back(make_layer(
      [](LayerWriter& writer) { writer.add_data(0, to_bytes(std::string(kSize, 'x'))); }));
  return LayerStack(std::move(layers));
}

struct RestoredRam {
  LayeredMemory ram{kSize, full_stack()};
  GuestMemory memory{{{kStart, ram.bytes()}}};
};

TEST_CASE("a working set has its pages in the order of the stages that needed them") {
  const Pagemap pagemap(GENERATE(Pagemap::Method::kBest, Pagemap::Method::kReadEntries));
  const RestoredRam restored;
  restored.memory.write(kStart + 5 * kPageSize, to_bytes(std::string(2 * kPageSize, 'y')));
  const WorkingSet first = extend_working_set({}, pagemap, restored.memory);
  restored.memory.write(kStart, to_bytes("y"));
  REQUIRE(restored.ram.bytes()[4 * kMiB] == std::byte{'x'});

  const Fd file =
      make_memory_file(encode_working_set(extend_working_set(first, pagemap, restored.memory)));
  const WorkingSet runs = read_working_set(file.get());
  REQUIRE(runs.size() == 5);
  const WorkingSet first_four{{kStart + 5 * kPageSize, 2 * kPageSize, true},
                              {kStart + 5 * kPageSize, 2 * kPageSize, false},
                              {kStart, kPageSize, true},
                              {kStart, kPageSize, false}};
  CHECK(encode(WorkingSet(runs.begin(), runs.end() - 1)) == encode(first_four));
  CHECK(runs.back().start == kStart + 4 * kMiB);
  CHECK_FALSE(runs.back().written);

  WorkingSet inherited = runs;
  drop_last_writes(inherited);
  CHECK(encode(inherited) == encode(WorkingSet{runs[0], runs[1], runs[3], runs[4]}));
}

TEST_CASE("a working set covers the ROM, and one recording adds only so much") {
  LayeredMemory ram(32 * kMiB, {});
  const Fd file = make_memory_file(std::string(kPageSize, 'x'));
  const Mapping rom = Mapping::of_files(std::array{file.get()}, 2 * kMiB);
  const GuestMemory memory({{GuestAddress{0}, ram.bytes()}}, {}, {kStart, rom.bytes()});
  std::ranges::fill(ram.bytes(), std::byte{1});
  REQUIRE(rom.bytes().front() == std::byte{'x'});

  const WorkingSet wanted{{GuestAddress{0}, 8 * kMiB, true},
                          {GuestAddress{0}, 32 * kMiB, false},
                          {kStart, kPageSize, false}};
  CHECK(encode(extend_working_set({}, Pagemap(), memory)) == encode(wanted));
}

TEST_CASE("without KVM's help a working set is still mapped, and changes no byte") {
  const RestoredRam restored;
  const WorkingSet wanted{{kStart, 3 * kPageSize, true},
                          {kStart, 3 * kPageSize, false},
                          {kStart + 2 * kMiB, 2 * kMiB, false}};
  WorkingSet with_a_bad_run = wanted;
  with_a_bad_run.insert(with_a_bad_run.begin(), {kStart + kMiB, kSize, true});
  Prefaulter prefaulter(restored.memory, with_a_bad_run);
  prefaulter.proceed(std::nullopt);
  prefaulter.join();

  CHECK(encode(extend_working_set({}, Pagemap(), restored.memory)) == encode(wanted));
  CHECK((to_string_view(restored.ram.bytes()) == std::string(kSize, 'x')));
}

}  // namespace
}  // namespace hutch::vmm
