#include "sandbox/store/importer.h"

#include <sys/file.h>

#include "base/codec.h"
#include "base/fail.h"
#include "base/file_lock.h"
#include "base/io.h"
#include "sandbox/asset_files.h"

namespace hutch {
namespace {

// A file in imports/ caches what is known of one asset, so a missing or truncated file counts as no
// entry.
std::optional<StoredFile> read_cache_entry(const Path& entry) {
  try {
    const std::string contents = read_file(entry);
    StoredFile file{.shared = true};
    Decoder decoder(to_bytes(contents));
    decoder(file.hash, file.size, file.changed_ns);
    file.name = file.hash;
    return file;
  } catch (const Error&) {
    return std::nullopt;
  }
}

void write_cache_entry(const Path& entry, const StoredFile& file) {
  replace_file(entry, encode(file.hash, file.size, file.changed_ns), Durability::kSynced);
}

void copy_as_layer(const Path& source, Draft& draft) {
  LayerWriter writer = draft.layer_writer();
  uint64_t block = 0;
  read_asset(source, [&](Bytes chunk) {
    for (; chunk.size() >= kBlockSize; chunk = chunk.subspan(kBlockSize), ++block) {
      if (!is_all_zero(chunk.first(kBlockSize))) {
        writer.add_data(block, chunk.first(kBlockSize));
      }
    }
  });
  writer.finish();
}

}  // namespace

Importer::Importer(Store& store, std::stop_token stop)
    : store_(store), stop_(std::move(stop)), cache_(store.root() / "imports") {
  make_private_directories(cache_);
}

Path Importer::cache_entry_of(const Path& asset) const {
  return cache_ / hash_of(fmt::format("{} {}", asset.native(), version_of_asset(asset)));
}

std::string Importer::hash(const Path& asset) {
  const Path entry = cache_entry_of(asset);
  if (const std::optional<StoredFile> known = read_cache_entry(entry)) {
    return known->hash;
  }
  Hasher hasher;
  read_asset(asset, [&](Bytes chunk) { hasher.add(chunk); });
  const StoredFile file{.hash = hasher.digest()};
  write_cache_entry(entry, file);
  return file.hash;
}

StoredFile Importer::import_image(const Path& asset, Check check,
                                  const std::function<void()>& before_copying) {
  return import(asset, check, [&](const Path& source, Draft& draft) {
    before_copying();
    read_asset(source, [&](Bytes chunk) { draft.write(chunk); });
    draft.flush();
    check_hash(asset, draft.hash());
  });
}

void Importer::check_hash(const Path& asset, const std::string& hash) {
  const Path expected = hash_file_of(asset);
  if (asset_exists(expected) && read_file(expected) != hash) {
    fail(ErrorCode::kSnapshotDamaged,
         "{} is damaged: its contents do not match the hash in {}; import the image again",
         asset.native(), expected.filename().native());
  }
}

FileLock Importer::lock() const {
  return {cache_, LOCK_EX, stop_};
}

StoredFile Importer::import_disk(const Path& asset, Check check) {
  return import(asset, check, copy_as_layer);
}

std::optional<StoredFile> Importer::find_imported(const Path& entry, Check check) {
  std::optional<StoredFile> file = read_cache_entry(entry);
  if (file) {
    store_.keep(file->name);
  }
  try {
    if (file && (check == Check::kWhole || !file_exists(store_.path_of(*file)))) {
      store_.open(*file, stop_);
    }
    return file;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kSnapshotDamaged) {
      throw;
    }
    // The stored copy was collected or is damaged. Importing the asset again mends every sandbox
    // that uses it.
    return std::nullopt;
  }
}

// Running guests have mapped this file, and would share no page with a replacement.
std::optional<StoredFile> Importer::find_whole(const std::string& hash) try {
  StoredFile file{.name = hash, .hash = hash};
  const Fd opened = open_file(store_.path_of(file), O_RDONLY);
  file.size = file_size(opened.get());
  file.changed_ns = change_time_ns(opened.get());
  store_.verify_on_disk(file, [&](size_t) { throw_if_cancelled(stop_); });
  return file;
} catch (const Error& error) {
  if (error.code() != ErrorCode::kFileNotFound && error.code() != ErrorCode::kSnapshotDamaged) {
    throw;
  }
  return std::nullopt;
}

StoredFile Importer::import(const Path& asset, Check check, const Copy& copy) {
  const Path entry = cache_entry_of(asset);
  if (const std::optional<StoredFile> known = find_imported(entry, check)) {
    return *known;
  }
  const FileLock alone = lock();
  if (const std::optional<StoredFile> known = find_imported(entry, check)) {
    return *known;
  }
  Draft draft = store_.draft(stop_);
  copy(asset, draft);
  draft.flush();
  store_.keep(draft.hash());
  const std::optional<StoredFile> same = find_whole(draft.hash());
  StoredFile file = same ? *same : draft.commit(draft.hash());
  file.shared = true;
  store_.sync();
  store_.trust(file);
  write_cache_entry(entry, file);
  return file;
}

}  // namespace hutch
