#include "sandbox/store/scrub.h"

#include <algorithm>
#include <set>

#include "base/fail.h"
#include "sandbox/store/image_catalog.h"
#include "sandbox/store/run_folder.h"

namespace hutch {
namespace {

using Kind = Store::Kind;

std::vector<StoredFile> files_of(const RunFolder& folder) {
  std::vector<StoredFile> files;
  // A template has no manifest while it is being made, and nor has a folder that was just deleted.
  if (const std::optional<std::string> text = folder.read_manifest_text()) {
    Manifest manifest = parse_manifest(*text, folder.manifest());
    std::ranges::transform(manifest.files(), std::back_inserter(files),
                           [](const StoredFile* file) { return *file; });
  }
  return files;
}

}  // namespace

void scrub(Store& store, uint64_t bytes_per_second, const std::stop_token& stop,
           const std::function<void(const Error& damage)>& report) {
  const auto pace = [&](size_t bytes) {
    wait_ready(-1, 0,
               Clock::now() + std::chrono::microseconds(bytes * 1'000'000 / bytes_per_second),
               stop);
  };
  const auto attempt = [&](const std::function<void()>& step) {
    try {
      step();
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kSnapshotDamaged) {
        report(error);
      } else if (error.code() != ErrorCode::kUnsupported) {
        throw;
      }
    }
  };
  // The store is not held, since that would block garbage collection for the whole scrub. So a
  // missing file counts as damage only if the manifest still names it afterwards.
  const auto check_file = [&](const RunFolder& folder, const StoredFile& file) {
    if (!store.verify_on_disk(file, pace) &&
        std::ranges::count(files_of(folder), file.name, &StoredFile::name) > 0) {
      fail(ErrorCode::kSnapshotDamaged, "{} is missing", store.path_of(file).native());
    }
  };

  std::set<std::string> seen;
  for (const Kind kind : {Kind::kSandbox, Kind::kSnapshot, Kind::kTemplate}) {
    for (const std::string& id : store.ids(kind)) {
      const RunFolder folder(store.path_of(kind, id));
      attempt([&] {
        for (const StoredFile& file : files_of(folder)) {
          if (seen.insert(file.name).second) {
            attempt([&] { check_file(folder, file); });
          }
        }
      });
    }
  }
  for (ImageRecord& record : ImageCatalog(store).list_all()) {
    record.layers.push_back(record.image);
    for (const StoredFile& file : record.layers) {
      if (seen.insert(file.name).second) {
        attempt([&] { store.verify_on_disk(file, pace); });
      }
    }
  }
}

}  // namespace hutch
