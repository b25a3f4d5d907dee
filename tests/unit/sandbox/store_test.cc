#include "sandbox/store/store.h"

#include <sys/stat.h>

#include "base/io.h"
#include "base/temporary_folder.h"
#include "base/text.h"
#include "layers/layer_stack.h"
#include "sandbox/store/compaction.h"
#include "sandbox/store/importer.h"
#include "sandbox/store/page_cache.h"
#include "sandbox/store/scrub.h"
#include "tests/unit/catch.h"

namespace hutch {
namespace {

namespace fs = std::filesystem;

struct Fixture {
  TemporaryFolder folder;
  Store store{folder.path()};

  StoredFile add_layer(uint64_t first, uint64_t count, char fill) const {
    Draft draft = store.draft();
    LayerWriter writer = draft.layer_writer();
    writer.add_data(first, to_bytes(std::string(count * kBlockSize, fill)));
    writer.finish();
    return draft.commit();
  }

  Path path_of(const StoredFile& file) const { return folder.path() / "layers" / file.name; }

  void damage(const StoredFile& file) const {
    ::chmod(path_of(file).c_str(), 0600);
    const Fd opened = open_file(path_of(file), O_WRONLY);
    // The change time moves in ticks.
    while (change_time_ns(opened.get()) == file.changed_ns) {
      ::fchmod(opened.get(), 0600);
    }
    write_at(opened.get(), 0, to_bytes("?"));
    sync_file(opened.get());
  }

  // Damages a file as a failing disk does, without a visible move of its change time.
  void rot(StoredFile& file) const {
    damage(file);
    file.changed_ns = change_time_ns(open_file(path_of(file), O_RDONLY).get());
  }
};

TEST_CASE_METHOD(Fixture, "a file is whole if its contents are, whatever its change time") {
  StoredFile file = add_layer(0, 1, 'a');
  file.changed_ns -= 1;
  CHECK(file_size(store.open(file).get()) == file.size);
}

TEST_CASE_METHOD(Fixture,
                 "a file with a new change time is hashed once, and not by every process") {
  StoredFile file = add_layer(0, 1, 'a');
  file.changed_ns -= 1;
  store.open(file);
  // Only hashing it again could find this.
  file.hash = "wrong";
  CHECK(Store(folder.path()).open(file));
  file.changed_ns += 1;
  damage(file);
  CHECK(error_of([&] { Store(folder.path()).open(file); }).code() == ErrorCode::kSnapshotDamaged);
}

TEST_CASE_METHOD(Fixture, "the same image from another place leaves the stored file as it is") {
  write_file(folder.path() / "first", "image");
  write_file(folder.path() / "second", "image");
  const Fd stored = store.open(Importer(store).import_image(folder.path() / "first"));
  Importer(store).import_image(folder.path() / "second");
  struct stat status{};
  ::fstat(stored.get(), &status);
  CHECK(status.st_nlink == 1);
}

TEST_CASE_METHOD(Fixture, "a changed, cut or missing file is refused by name") {
  const StoredFile file = add_layer(0, 1, 'a');
  SECTION("changed") {
    damage(file);
  }
  SECTION("cut") {
    ::chmod(path_of(file).c_str(), 0600);
    fs::resize_file(path_of(file), 10);
  }
  SECTION("missing") {
    fs::remove(path_of(file));
  }
  const Error error = error_of([&] { store.open(file); });
  CHECK(error.code() == ErrorCode::kSnapshotDamaged);
  CHECK(mentions(error, file.name));
}

TEST_CASE_METHOD(Fixture, "damage that leaves the change time alone is found by a verify") {
  StoredFile file = add_layer(0, 1, 'a');
  rot(file);
  CHECK_NOTHROW(store.open(file));
  CHECK(error_of([&] { store.verify(file); }).code() == ErrorCode::kSnapshotDamaged);
  CHECK(error_of([&] { store.open(file); }).code() == ErrorCode::kSnapshotDamaged);
}

TEST_CASE_METHOD(Fixture, "a scrub names each damaged or missing file once") {
  StoredFile rotten = add_layer(0, 300, 'a');
  rot(rotten);
  const StoredFile missing = add_layer(0, 1, 'b');
  const StoredFile whole = add_layer(0, 300, 'c');
  for (const char* id : {"a", "b", "c"}) {
    store.write_snapshot(id, {.image = whole, .disk = {rotten, missing}});
  }
  fs::remove(path_of(missing));
  write_file(folder.path() / "snapshots/c/manifest", "damaged");

  std::vector<std::string> reports;
  scrub(store, kTiB, {}, [&](const Error& damage) { reports.emplace_back(damage.what()); });
  CHECK(reports.size() == 3);
  for (const std::string& name : {rotten.name, missing.name, std::string("c/manifest")}) {
    CHECK(join(reports, " ").find(name) != std::string::npos);
  }
  CHECK(error_of([&] { store.open(rotten); }).code() == ErrorCode::kSnapshotDamaged);
}

TEST_CASE(
    "a file is not in the page cache if a page of a small one, or much of a large one, is out") {
  // A hole in memory is a page that is not cached, whatever the test's file system.
  const auto [size, hole] =
      GENERATE(std::pair(8 * kMiB, kBlockSize), std::pair(64 * kMiB, 8 * kMiB));
  const Fd file = make_memory_file(std::string(size, 'x'));
  CHECK(is_in_page_cache(file.get()));
  REQUIRE(::fallocate(file.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 5 * kMiB, hole) == 0);
  CHECK_FALSE(is_in_page_cache(file.get()));
}

TEST_CASE_METHOD(Fixture,
                 "a manifest that is damaged or missing keeps every file that it may name") {
  const StoredFile named = add_layer(0, 1, 'a');
  store.write_snapshot("a", {.disk = {named}});
  const Path manifest = folder.path() / "snapshots/a/manifest";
  SECTION("damaged") {
    write_file(manifest, "");
  }
  SECTION("missing") {
    fs::remove(manifest);
  }
  // As if it had been put back from a backup.
  fs::last_write_time(path_of(named), fs::file_time_type::clock::now() + std::chrono::hours(1));
  CHECK(store.collect_garbage() == 0);
  const StoredFile later = add_layer(0, 2, 'b');
  CHECK(store.collect_garbage() == later.size);
  CHECK(fs::exists(path_of(named)));

  store.remove(Store::Kind::kSnapshot, "a");
  CHECK(store.collect_garbage() == named.size);
}

TEST_CASE_METHOD(Fixture, "an image that does not match its hash file is refused by name") {
  const Path asset = folder.path() / "asset";
  write_file(asset, "an imagf");
  write_file(Importer::hash_file_of(asset), hash_of("an image"));
  CHECK(mentions(error_of([&] { Importer(store).import_image(asset); }), "asset is damaged"));
  write_file(asset, "an image");
  CHECK_NOTHROW(Importer(store).import_image(asset));
}

TEST_CASE_METHOD(Fixture, "a manifest with any byte changed is refused") {
  store.write_snapshot("a", {.image = add_layer(0, 1, 'a'), .machine = SavedMachine{}});
  CHECK(store.read_snapshot("a").machine);

  const Path path = folder.path() / "snapshots/a/manifest";
  const std::string whole = read_file(path);
  for (size_t offset = 0; offset < whole.size(); ++offset) {
    std::string damaged = whole;
    damaged[offset] ^= 1;
    write_file(path, damaged);
    REQUIRE(error_of([&] { store.read_snapshot("a"); }).code() == ErrorCode::kSnapshotDamaged);
  }
}

TEST_CASE("a manifest with a right checksum is still refused for a number that is not whole") {
  std::string line = format_manifest({.generation = 12345});
  line.erase(line.find('\n'));
  line.replace(line.find("12345"), 5, GENERATE("4e102", "-1e30", "0.5"));
  const std::string contents = line + "\n" + hash_of(line) + "\n";
  CHECK(mentions(error_of([&] { parse_manifest(contents, "m"); }), "not a whole number"));
}

TEST_CASE_METHOD(Fixture, "an id cannot lead out of the store") {
  const std::string id = GENERATE("..", "../layers", "", "a/b", "/");
  CHECK(error_of([&] { store.read_snapshot(id); }).code() == ErrorCode::kSnapshotNotFound);
}

TEST_CASE_METHOD(Fixture, "garbage is what no manifest names, and none goes while held") {
  const StoredFile named = add_layer(0, 1, 'a');
  const StoredFile unnamed = add_layer(0, 2, 'b');
  store.write_snapshot("a", {.disk = {named}});
  {
    const FileLock hold = store.hold();
    CHECK(!store.collect_garbage().has_value());
  }
  CHECK(store.collect_garbage() == unnamed.size);
  CHECK(fs::exists(path_of(named)));
  CHECK_FALSE(fs::exists(path_of(unnamed)));
}

TEST_CASE_METHOD(Fixture, "a merge takes the small layers on top, and keeps the contents") {
  std::vector<StoredFile> stack{add_layer(0, 1, 't'), add_layer(0, 100, 'b')};
  stack.front().shared = true;
  for (char fill = '0'; fill < '6'; ++fill) {
    stack.push_back(add_layer(fill - '0', 2, fill));
  }
  const auto contents = [&] {
    std::string blocks(100 * kBlockSize, '\0');
    LayerStack(store.open_all(stack)).read(0, to_mutable_bytes(blocks));
    return hash_of(blocks);
  };
  const std::string before = contents();
  const std::string large = stack.at(1).name;

  merge_top(store, stack, kCompactionDepth).value_or(Merge{}).apply_to(stack);
  CHECK(stack.size() == 3);
  CHECK(stack.at(1).name == large);
  CHECK(contents() == before);
  CHECK_FALSE(merge_top(store, stack, kCompactionDepth));
}

TEST_CASE_METHOD(Fixture, "a layer is rewritten once most of its bytes are hidden") {
  constexpr uint64_t kBlocks = 12 * kMiB / kBlockSize;
  const auto clearing = [&](uint64_t count) {
    Draft draft = store.draft();
    LayerWriter writer = draft.layer_writer();
    writer.add_zeros(0, count);
    writer.finish();
    return draft.commit();
  };
  std::vector<StoredFile> stack{add_layer(0, 1, 't'), add_layer(kBlocks, kBlocks, 'k'),
                                add_layer(0, kBlocks, 'd'), clearing(kBlocks / 3)};
  stack.front().shared = true;
  const std::string kept = stack.at(1).name;
  CHECK_FALSE(drop_hidden(store, stack));

  stack.push_back(clearing(kBlocks - 1));
  CHECK_FALSE(drop_hidden(store, stack, kMiB));
  stack.at(2).inherited = true;
  CHECK_FALSE(drop_hidden(store, stack));
  stack.at(2).inherited = false;
  const Merge merge = drop_hidden(store, stack).value_or(Merge{});

  // As after a rollback to when the layer was not hidden yet.
  std::vector<StoredFile> earlier(stack.begin(), stack.end() - 1);
  merge.apply_to(earlier);
  CHECK(earlier.at(2).name == stack.at(2).name);

  merge.apply_to(stack);
  CHECK(stack.at(1).name == kept);
  CHECK(stack.at(2).size < 2 * kBlockSize);
  std::string edge(3 * kBlockSize, '?');
  LayerStack(store.open_all(stack)).read(kBlocks - 2, to_mutable_bytes(edge));
  CHECK((edge == std::string(kBlockSize, '\0') + std::string(kBlockSize, 'd') +
                     std::string(kBlockSize, 'k')));
}

TEST_CASE_METHOD(Fixture, "an image is named by its contents, and mended from its asset") {
  const Path asset = folder.path() / "asset";
  write_file(asset, "an image");
  const StoredFile image = Importer(store).import_image(asset);
  CHECK(image.name == hash_of("an image"));

  damage(image);
  CHECK(error_of([&] { store.open(image); }).code() == ErrorCode::kSnapshotDamaged);
  Importer(store).import_image(asset);
  CHECK_NOTHROW(store.open(image));

  write_file(asset, "another image");
  CHECK(Importer(store).import_image(asset).name == hash_of("another image"));
}

}  // namespace
}  // namespace hutch
