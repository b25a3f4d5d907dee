#include "sandbox/images.h"

#include <fcntl.h>

#include <algorithm>
#include <set>

#include "base/erofs.h"
#include "base/fail.h"
#include "base/io.h"
#include "base/random.h"
#include "base/text.h"
#include "bundle/reader.h"
#include "sandbox/asset_files.h"
#include "sandbox/home_impl.h"
#include "sandbox/image_name.h"
#include "sandbox/store/importer.h"

namespace hutch {
namespace {

constexpr size_t kMaxImageFileNameSize = 64;

bool is_own_image(const Assets& assets, const std::string& name) {
  return is_plain_image_name(name) && (asset_exists(assets.images / (name + ".erofs")) ||
                                       (bundle::is_inside(assets.images) && name == Shape().image));
}

bool remove_image_file(const Home& home, const std::string& name) {
  if (!is_plain_image_name(name) || name.size() > kMaxImageFileNameSize) {
    return false;
  }
  const Path path = home.options().assets.imported_images / (name + ".erofs");
  remove_file(Importer::hash_file_of(path));
  return remove_file(path);
}

void require_whole_erofs(int file) {
  const ErofsSuperblock superblock = read_erofs_superblock(file);
  if (superblock.magic != ErofsSuperblock::kMagic || superblock.block_size_bits > 16) {
    fail(ErrorCode::kInvalidArgument,
         "that is not an EROFS image; `hutch image import` makes one from an archive");
  }
  if (const uint64_t size = uint64_t{superblock.blocks} << superblock.block_size_bits;
      file_size(file) < size) {
    fail(ErrorCode::kInvalidArgument, "that EROFS image is cut short: it has {} of its {} bytes",
         file_size(file), size);
  }
}

}  // namespace

std::optional<ImageRecord> find_image_record(const Home& home, std::string_view scope,
                                             std::string_view name, RecordDetail detail) {
  if (is_own_image(home.options().assets, normal_image_name(name))) {
    return std::nullopt;
  }
  const ImageCatalog catalog(home.impl().store());
  std::optional<ImageRecord> record = catalog.find(scope, name, detail);
  if (!record && !scope.empty()) {
    record = catalog.find("", name, detail);
    return record && record->is_public ? record : std::nullopt;
  }
  return record;
}

bool has_image(const Home& home, std::string_view scope, std::string_view name) {
  const Assets& assets = home.options().assets;
  const std::string normal = normal_image_name(name);
  const auto is_it = [&](const std::string& file) { return to_lower(file) == normal; };
  return is_own_image(assets, normal) ||
         find_image_record(home, scope, normal, RecordDetail::kBrief) ||
         std::ranges::any_of(assets.image_names(), is_it);
}

std::vector<std::string> image_names(const Home& home, std::string_view scope) {
  const std::vector<std::string> files = home.options().assets.image_names();
  std::set<std::string> names(files.begin(), files.end());
  const ImageCatalog catalog(home.impl().store());
  for (const ImageRecord& record : catalog.list("")) {
    if (scope.empty() || record.is_public) {
      names.insert(record.name);
    }
  }
  for (const ImageRecord& record :
       scope.empty() ? std::vector<ImageRecord>() : catalog.list(scope)) {
    names.insert(record.name);
  }
  return {names.begin(), names.end()};
}

Manifest request_for(const Home& home, std::string_view scope, const Shape& shape) {
  Manifest request{.shape = shape};
  if (std::optional<ImageRecord> record =
          find_image_record(home, scope, shape.image, RecordDetail::kBrief)) {
    request.image = std::move(record->image);
    request.image_layers = std::move(record->image_layers);
  }
  return request;
}

std::string checked_new_image_name(const Home& home, std::string_view name) {
  parse_reference(name);
  std::string normal = normal_image_name(name);
  if (is_own_image(home.options().assets, normal)) {
    fail(ErrorCode::kConflict, "the image {} is part of Hutch, and cannot be changed", normal);
  }
  return normal;
}

void add_image_record(const Home& home, ImageRecord record) {
  record.name = checked_new_image_name(home, record.name);
  record.created_ms =
      std::chrono::system_clock::now().time_since_epoch() / std::chrono::milliseconds(1);
  const FileLock hold = home.impl().store().hold();
  ImageCatalog(home.impl().store()).put(record);
  if (record.is_public) {
    remove_image_file(home, record.name);
  }
  home.impl().note_garbage();
}

void add_image_file(const Home& home, std::string_view given_name,
                    const std::function<void(int file)>& fill) {
  const std::string name = checked_new_image_name(home, given_name);
  if (!is_plain_image_name(name) || name.size() > kMaxImageFileNameSize) {
    fail(ErrorCode::kInvalidArgument,
         "the name of an EROFS image is 1 to {} letters, digits, '_', '-' and inner '.', not {}",
         kMaxImageFileNameSize, quote(name));
  }
  if (home.impl().remote()) {
    fail(ErrorCode::kUnsupported,
         "a cluster takes no EROFS file; `hutch image import` takes the archive that it was made "
         "of");
  }
  const Path folder = home.options().assets.imported_images;
  const Path path = folder / (name + ".erofs");
  make_private_directories(folder);
  // The file has no name until it is complete, so a crash leaves nothing behind.
  const Fd file = open_file(folder, O_RDWR | O_TMPFILE);
  fill(file.get());
  require_whole_erofs(file.get());
  sync_file(file.get());
  check(::lseek(file.get(), 0, SEEK_SET), "read the image");
  const std::string hash = hash_of_file(file.get());

  const FileLock lock = Importer(home.impl().store()).lock();
  // The old hash file goes first, so that a crash leaves the image with no hash, and never with the
  // hash of another image.
  if (remove_file(Importer::hash_file_of(path))) {
    sync_directory(folder);
  }
  const Path draft = folder / random_id();
  link_open_file(file.get(), draft);
  try {
    rename_file(draft, path);
  } catch (const Error&) {
    ::unlink(draft.c_str());
    throw;
  }
  sync_directory(folder);
  replace_file(Importer::hash_file_of(path), hash, Durability::kSynced);
  ImageCatalog(home.impl().store()).remove("", name);
}

void remove_image(const Home& home, std::string_view scope, std::string_view name) {
  const std::string normal = checked_new_image_name(home, name);
  if (!ImageCatalog(home.impl().store()).remove(scope, normal) &&
      !(scope.empty() && remove_image_file(home, normal))) {
    fail(ErrorCode::kImageNotFound, "you have no image named {}", quote(normal));
  }
  home.impl().note_garbage();
}

}  // namespace hutch
