#include "sandbox/store/importer.h"

#include <sys/file.h>
#include <sys/stat.h>

#include "base/codec.h"
#include "base/fail.h"
#include "base/file_lock.h"
#include "base/io.h"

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

void copy_bytes(int source, Draft& draft) {
  read_in_chunks(source, [&](Bytes chunk) { draft.write(chunk); });
}

void copy_as_layer(int source, Draft& draft) {
  LayerWriter writer = draft.layer_writer();
  uint64_t block = 0;
  read_in_chunks(source, [&](Bytes chunk) {
    for (; chunk.size() >= kBlockSize; chunk = chunk.subspan(kBlockSize), ++block) {
      if (!is_all_zero(chunk.first(kBlockSize))) {
        writer.add_data(block, chunk.first(kBlockSize));
      }
    }
  });
  writer.finish();
}

}  // namespace

Importer::Importer(Store& store) : store_(store), cache_(store.root() / "imports") {
  make_private_directories(cache_);
}

Path Importer::cache_entry_of(const Path& asset) const {
  struct stat status{};
  if (::stat(asset.c_str(), &status) < 0) {
    const std::string reason = std::generic_category().message(errno);
    fail(ErrorCode::kBootFailed, "cannot find {}: {}; build or install Hutch again", asset.native(),
         reason);
  }
  return cache_ / hash_of(fmt::format("{} {} {}.{}", asset.native(), status.st_size,
                                      status.st_mtim.tv_sec, status.st_mtim.tv_nsec));
}

std::string Importer::hash(const Path& asset) {
  const Path entry = cache_entry_of(asset);
  if (const std::optional<StoredFile> known = read_cache_entry(entry)) {
    return known->hash;
  }
  const StoredFile file{.hash = hash_of_file(open_file(asset, O_RDONLY).get())};
  write_cache_entry(entry, file);
  return file.hash;
}

StoredFile Importer::import_image(const Path& asset, Check check,
                                  const std::function<void()>& before_copying) {
  return import(asset, check, [&](int source, Draft& draft) {
    before_copying();
    copy_bytes(source, draft);
    draft.flush();
    const Path expected = hash_file_of(asset);
    if (file_exists(expected) && read_file(expected) != draft.hash()) {
      fail(ErrorCode::kSnapshotDamaged,
           "{} is damaged: its contents do not match the hash in {}; import the image again",
           asset.native(), expected.filename().native());
    }
  });
}

Fd Importer::lock() const {
  return open_locked(cache_, LOCK_EX);
}

StoredFile Importer::import_disk(const Path& asset, Check check) {
  return import(asset, check, copy_as_layer);
}

std::optional<StoredFile> Importer::find_imported(const Path& entry, Check check) {
  std::optional<StoredFile> file = read_cache_entry(entry);
  try {
    if (file && (check == Check::kWhole || !file_exists(store_.path_of(*file)))) {
      store_.open(*file);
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

StoredFile Importer::import(const Path& asset, Check check, const Copy& copy) {
  const Path entry = cache_entry_of(asset);
  if (const std::optional<StoredFile> known = find_imported(entry, check)) {
    return *known;
  }
  const Fd alone = lock();
  if (const std::optional<StoredFile> known = find_imported(entry, check)) {
    return *known;
  }
  Draft draft = store_.draft();
  copy(open_file(asset, O_RDONLY).get(), draft);
  draft.flush();
  StoredFile file = draft.commit(draft.hash());
  file.shared = true;
  store_.sync();
  store_.trust(file);
  write_cache_entry(entry, file);
  return file;
}

}  // namespace hutch
