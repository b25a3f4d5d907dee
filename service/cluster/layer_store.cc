#include "service/cluster/layer_store.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <zstd.h>

#include <algorithm>
#include <array>

#include "base/fail.h"
#include "base/io.h"
#include "base/size.h"
#include "base/text.h"

namespace hutch::cluster {
namespace {

// Each piece is in memory while it moves. This is part of the format.
constexpr uint64_t kPieceSize = 16 * kMiB;
// A pause waits for the upload, so speed counts for more than size.
constexpr int kCompressionLevel = 1;

// A Store skips hashing a file whose change time is the manifest's, but that time holds only on the
// node that wrote the file. So a downloaded copy gets this modification time once it is hashed.
// Any later write would replace the mark.
constexpr timespec kHashedMark{.tv_sec = 1, .tv_nsec = 0};

uint64_t piece_count(const StoredFile& file) {
  return std::max<uint64_t>(1, round_up(file.size, kPieceSize) / kPieceSize);
}

uint64_t piece_size(const StoredFile& file, uint64_t index) {
  return std::min(kPieceSize, file.size - index * kPieceSize);
}

std::string piece_key(const StoredFile& file, uint64_t index) {
  // The name comes from the store, and goes into a path.
  if (file.name.empty() || file.name.find_first_not_of("0123456789abcdef") != file.name.npos) {
    fail(ErrorCode::kSnapshotDamaged, "{} is not the name of a layer", quote(file.name));
  }
  return fmt::format("layers/{}/{}", file.name, index);
}

std::string compress(std::string_view piece) {
  std::string packed(ZSTD_compressBound(piece.size()), '\0');
  const size_t size =
      ZSTD_compress(packed.data(), packed.size(), piece.data(), piece.size(), kCompressionLevel);
  if (ZSTD_isError(size) != 0) {
    fail(ErrorCode::kInternal, "cannot compress a layer: {}", ZSTD_getErrorName(size));
  }
  packed.resize(size);
  return packed;
}

void mark_hashed(int file) {
  const std::array times{kHashedMark, kHashedMark};
  check(::futimens(file, times.data()), "set the time of a layer");
}

// Spares the store from hashing a copy again.
void trust_if_marked(Store& store, StoredFile file) {
  const Fd copy = open_file(store.path_of(file), O_RDONLY);
  struct stat status{};
  check(::fstat(copy.get(), &status), "read the time of a layer");
  if (status.st_mtim.tv_sec == kHashedMark.tv_sec) {
    file.changed_ns = change_time_ns(copy.get());
    store.trust(file);
  }
}

}  // namespace

uint64_t LayerStore::push(Store& store, Manifest manifest) const {
  uint64_t moved = 0;
  for (const StoredFile* file : manifest.files()) {
    // Pieces are uploaded in order, so a file that has its last piece is whole.
    if (!bucket_.has(piece_key(*file, piece_count(*file) - 1))) {
      upload(store.verify(*file).get(), *file);
      moved += file->size;
    }
  }
  return moved;
}

void LayerStore::upload(int source, const StoredFile& file) const {
  for (uint64_t index = 0; index < piece_count(file); ++index) {
    std::string piece(piece_size(file, index), '\0');
    read_at(source, index * kPieceSize, to_mutable_bytes(piece));
    bucket_.put(piece_key(file, index), compress(piece));
  }
}

uint64_t LayerStore::pull(Store& store, Manifest manifest) const {
  uint64_t moved = 0;
  for (const StoredFile* file : manifest.files()) {
    store.keep(file->name);
    if (!std::filesystem::exists(store.path_of(*file))) {
      Draft draft = store.draft();
      download(*file, [&](Bytes piece) { draft.write(piece); });
      mark_hashed(draft.flush());
      draft.commit(file->name);
      moved += file->size;
    }
    trust_if_marked(store, *file);
  }
  return moved;
}

void LayerStore::verify(Manifest manifest) const {
  for (const StoredFile* file : manifest.files()) {
    download(*file, [](Bytes) {});
  }
}

void LayerStore::download(const StoredFile& file, const std::function<void(Bytes)>& sink) const {
  Hasher hasher;
  for (uint64_t index = 0; index < piece_count(file); ++index) {
    const std::string key = piece_key(file, index);
    const std::optional<ObjectStore::Object> packed = bucket_.get(key);
    if (!packed) {
      fail(ErrorCode::kSnapshotDamaged, "{} is missing", bucket_.url_of(key));
    }
    std::string piece(piece_size(file, index), '\0');
    if (ZSTD_decompress(piece.data(), piece.size(), packed->contents.data(),
                        packed->contents.size()) != piece.size()) {
      fail(ErrorCode::kSnapshotDamaged, "{} is damaged: it does not unpack", bucket_.url_of(key));
    }
    hasher.add(to_bytes(piece));
    sink(to_bytes(piece));
  }
  if (hasher.digest() != file.hash) {
    fail(ErrorCode::kSnapshotDamaged, "{} is damaged: its contents do not match their hash",
         bucket_.url_of("layers/" + file.name));
  }
}

std::optional<Manifest> LayerStore::find_template(const std::string& key) const {
  const std::optional<ObjectStore::Object> object = bucket_.get("templates/" + key);
  if (!object) {
    return std::nullopt;
  }
  return parse_manifest(object->contents, bucket_.url_of("templates/" + key));
}

void LayerStore::add_template(Store& store, const std::string& key,
                              const Manifest& manifest) const {
  push(store, manifest);
  bucket_.put_if("templates/" + key, format_manifest(manifest), "");
}

void LayerStore::note_template_use(const std::string& key, int64_t date) const {
  bucket_.put("template-uses/" + key, std::to_string(date));
}

std::vector<LayerStore::Template> LayerStore::templates() const {
  std::vector<Template> all;
  for (const std::string& key : bucket_.list("templates")) {
    if (std::optional<Manifest> found = find_template(key)) {
      const auto use = bucket_.get("template-uses/" + key).value_or(ObjectStore::Object());
      all.push_back({key, std::move(*found), parse_integer<int64_t>(use.contents).value_or(0)});
    }
  }
  return all;
}

void LayerStore::remove_template(const std::string& key) const {
  bucket_.remove("template-uses/" + key);
  bucket_.remove("templates/" + key);
}

std::set<std::string> LayerStore::layer_names() const {
  std::set<std::string> names;
  for (const std::string& key : bucket_.list("layers")) {
    names.insert(key.substr(0, key.find('/')));
  }
  return names;
}

void LayerStore::remove_layer(const std::string& name) const {
  const std::string folder = "layers/" + name;
  std::vector<std::string> pieces = bucket_.list(folder);
  // The last piece first, so that what an interruption leaves does not look whole.
  std::ranges::sort(pieces, std::greater(),
                    [](const std::string& piece) { return parse_integer<uint64_t>(piece); });
  for (const std::string& piece : pieces) {
    bucket_.remove(folder + "/" + piece);
  }
}

}  // namespace hutch::cluster
