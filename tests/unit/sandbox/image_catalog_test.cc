#include "sandbox/store/image_catalog.h"

#include "base/temporary_folder.h"
#include "sandbox/lifecycle/template_eviction.h"
#include "sandbox/store/fetched_layers.h"
#include "tests/unit/catch.h"

namespace hutch {
namespace {

struct ImageStore {
  StoredFile add(FetchedLayers& fetched, std::string_view contents) {
    Draft draft = store.unnamed_draft();
    draft.write(to_bytes(contents));
    store.collect_garbage(kNoDeadline);
    return fetched.add(draft, sha256_of(contents));
  }

  bool survives(const StoredFile& file) {
    store.collect_garbage(kNoDeadline);
    return file_exists(store.path_of(file));
  }

  TemporaryFolder folder;
  Store store{folder.path()};
  ImageCatalog catalog{store};
};

TEST_CASE_METHOD(ImageStore, "a layer is kept by its pin, then by its image, and then not") {
  FetchedLayers fetched(store);
  const StoredFile layer = add(fetched, "layer");
  FetchedLayers::remove_abandoned_pins(store);
  CHECK(survives(layer));
  catalog.put({.scope = "ann", .name = "app", .layers = {layer}});
  fetched.unpin();
  CHECK(survives(layer));
  CHECK_FALSE(catalog.remove("bob", "app"));
  CHECK(catalog.remove("ann", "app:latest"));
  CHECK_FALSE(survives(layer));
}

TEST_CASE_METHOD(ImageStore, "the layers of an interrupted pull are there for the next") {
  std::optional<FetchedLayers> first(std::in_place, store);
  const StoredFile layer = add(*first, "layer");
  first->remember("ann", "digest", layer);
  first.reset();
  REQUIRE(survives(layer));

  FetchedLayers second(store);
  CHECK(second.find("ann", "digest"));
  CHECK_FALSE(second.find("bob", "digest"));
  second.unpin();
  FetchedLayers::remove_abandoned_pins(store);
  CHECK_FALSE(survives(layer));
  CHECK(list_folder(folder.path() / "fetched").empty());
}

TEST_CASE_METHOD(ImageStore, "a damaged layer is fetched again, which mends all that have it") {
  FetchedLayers fetched(store);
  const StoredFile layer = add(fetched, "layer");
  fetched.remember("ann", "digest", layer);
  replace_file(store.path_of(layer), "rotted", Durability::kCached);
  CHECK_FALSE(fetched.find("ann", "digest"));
  add(fetched, "layer");
  CHECK(store.verify(layer));
}

TEST_CASE_METHOD(ImageStore, "a template goes with its image, but not on a node, which has none") {
  const StoredFile image{.name = sha256_of("image"), .size = 1};
  const RunFolder made(store.path_of(Store::Kind::kTemplate, "key"));
  make_private_directories(made.path());
  write_manifest(made.manifest(), {.image = image}, Durability::kCached);
  const auto is_kept = [&] {
    evict_templates(store, UINT64_MAX);
    return file_exists(made.manifest());
  };
  CHECK(is_kept());
  catalog.put({.name = "app", .image = image});
  CHECK(is_kept());
  catalog.remove("", "app");
  CHECK_FALSE(is_kept());
}

}  // namespace
}  // namespace hutch
