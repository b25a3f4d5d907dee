// Garbage collection while the store is in use.

#include <atomic>
#include <future>
#include <thread>

#include "base/temporary_folder.h"
#include "sandbox/lifecycle/template_eviction.h"
#include "sandbox/store/backup.h"
#include "sandbox/store/store.h"
#include "tests/unit/catch.h"

namespace hutch {
namespace {

struct BusyStore {
  TemporaryFolder folder;
  Store store{folder.path()};

  StoredFile add_file(const std::string& name = {}) const {
    Draft draft = store.draft();
    draft.write(to_bytes("contents"));
    return draft.commit(name);
  }

  bool has(const StoredFile& file) const { return file_exists(store.path_of(file)); }
};

TEST_CASE_METHOD(BusyStore, "garbage is collected though the store is never without a holder") {
  const StoredFile garbage = add_file();
  FileLock hold = store.hold();
  auto collection =
      std::async(std::launch::async, [&] { return store.collect_garbage(kNoDeadline); });
  while (collection.wait_for(std::chrono::milliseconds(1)) != std::future_status::ready) {
    hold = store.hold();
  }
  CHECK(collection.get() == garbage.size);
}

TEST_CASE_METHOD(BusyStore, "no collection takes a file that moves from manifest to manifest") {
  // These make each scan long enough for the file to move during it.
  for (int bystander = 0; bystander < 30; ++bystander) {
    make_private_directories(store.path_of(Store::Kind::kTemplate, std::to_string(bystander)));
  }
  const StoredFile moving = add_file();
  store.write_snapshot("0", {.disk = {moving}});
  std::atomic<int> collections = 0;
  const std::jthread collector([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      Store(folder.path()).collect_garbage(kNoDeadline);
      ++collections;
    }
  });
  for (int step = 0; step < 100 || collections < 20; ++step) {
    const FileLock hold = store.hold();
    Manifest manifest = store.read_snapshot(std::to_string(step));
    store.remove(Store::Kind::kSnapshot, std::to_string(step));
    manifest.disk = {manifest.disk.front(), add_file()};
    // An import finds or makes its file by name.
    store.keep("image");
    manifest.image = has({.name = "image"}) ? StoredFile{.name = "image"} : add_file("image");
    REQUIRE(has(moving));
    REQUIRE(has(manifest.image));
    manifest.image = step % 2 == 0 ? manifest.image : moving;
    store.write_snapshot(std::to_string(step + 1), manifest);
    REQUIRE(has(manifest.disk.back()));
  }
}

TEST_CASE_METHOD(BusyStore, "a copy that has no manifest yet keeps no garbage") {
  const RunFolder copy(store.path_of(Store::Kind::kSandbox, "a"));
  make_private_directories(copy.path());
  write_file(copy.copy_marker(), "");
  const StoredFile garbage = add_file();
  CHECK(store.collect_garbage() == garbage.size);
}

TEST_CASE_METHOD(BusyStore,
                 "over the budget, the tenant with most templates loses its least used") {
  const auto folder_of = [&](char key) {
    return RunFolder(store.path_of(Store::Kind::kTemplate, {key}));
  };
  const std::string keys = "abcde";
  for (const char key : keys) {
    make_private_directories(folder_of(key).path());
    write_manifest(
        folder_of(key).manifest(),
        {.image = {.name = "image", .size = 1000}, .disk = {{.name = {key}, .size = 10}}},
        Durability::kCached);
    charge_template(folder_of(key), key == 'a' ? "ann" : "bob");
    std::filesystem::last_write_time(
        folder_of(key).path(), std::chrono::file_clock::now() - std::chrono::hours('z' - key));
  }
  const auto [budget, kept] =
      GENERATE(table<uint64_t, std::string>({{50, "abcde"}, {30, "ade"}, {0, "e"}}));
  evict_templates(store, budget);
  std::string left;
  std::ranges::copy_if(keys, std::back_inserter(left),
                       [&](char key) { return file_exists(folder_of(key).manifest()); });
  CHECK(left == kept);
}

TEST_CASE_METHOD(BusyStore,
                 "a tenant's copy goes when it is over the budget, or its file has gone") {
  const StoredFile file = add_file();
  store.write_snapshot("0", {.image = file});
  const Fd in_use = store.open_copy(file, "ann");
  store.open_copy(file, "bob");
  evict_templates(store, 0);
  CHECK(store.copies().size() == 2);

  for (const Path& record : list_folder(folder.path() / "checked")) {
    std::filesystem::last_write_time(record,
                                     std::chrono::file_clock::now() - std::chrono::hours(1));
  }
  evict_templates(store, 2 * file.size);
  CHECK(store.copies().size() == 2);
  evict_templates(store, 0);
  REQUIRE(store.copies().size() == 1);
  CHECK(store.copies().front().is_open);

  store.remove(Store::Kind::kSnapshot, "0");
  store.collect_garbage();
  CHECK(store.copies().empty());
}

TEST_CASE_METHOD(BusyStore, "copies that are in use leave the others half of the budget") {
  const StoredFile file = add_file();
  store.open_copy(file, "ann");
  for (const Path& record : list_folder(folder.path() / "checked")) {
    std::filesystem::last_write_time(record,
                                     std::chrono::file_clock::now() - std::chrono::hours(1));
  }
  const std::array in_use{store.open_copy(file, "bob"), store.open_copy(file, "cy")};
  evict_templates(store, 2 * file.size);
  CHECK(store.copies().size() == 3);
}

TEST_CASE_METHOD(BusyStore,
                 "a backup keeps the files of what is deleted meanwhile, and no others") {
  const StoredFile file = add_file();
  const StoredFile garbage = add_file();
  store.write_snapshot("0", {.image = file});
  {
    Backup backup(store, {});
    backup.add_snapshot("0");
    store.remove(Store::Kind::kSnapshot, "0");
    store.collect_garbage();
    CHECK(read_file(backup.folder() / "layers" / file.name) == "contents");
    CHECK_FALSE(has(garbage));
  }
  store.collect_garbage();
  CHECK_FALSE(has(file));
}

}  // namespace
}  // namespace hutch
