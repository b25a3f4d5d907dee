#include "sandbox/images.h"

#include <fcntl.h>

#include <algorithm>
#include <memory>

#include "base/erofs.h"
#include "base/fail.h"
#include "base/io.h"
#include "base/random.h"
#include "base/text.h"
#include "sandbox/asset_files.h"
#include "sandbox/home_impl.h"
#include "sandbox/store/importer.h"

namespace hutch {
namespace {

constexpr size_t kMaxImageNameSize = 64;

Path path_of(const Home& home, std::string_view given_name) {
  const std::string name = checked_image_name(given_name);
  const Assets& assets = home.options().assets;
  if (home.impl().remote()) {
    fail(ErrorCode::kUnsupported,
         "images are files on the nodes; copy the result of `hutch image import --output` to each");
  }
  if (asset_exists(assets.images / (name + ".erofs"))) {
    fail(ErrorCode::kConflict, "the image {} is part of Hutch, and cannot be changed", name);
  }
  return assets.imported_images / (name + ".erofs");
}

void require_erofs(int file) {
  if (!is_erofs(file)) {
    fail(ErrorCode::kInvalidArgument,
         "that is not an EROFS image; `hutch image import` makes one from an archive");
  }
}

}  // namespace

std::string checked_image_name(std::string_view name) {
  std::string lower = to_lower(trim(name));
  if (lower.empty() || lower.size() > kMaxImageNameSize || lower.starts_with('.') ||
      lower.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789._-") != lower.npos) {
    fail(ErrorCode::kInvalidArgument,
         "an image's name is 1 to {} letters, digits, '_', '-' and inner '.', not {}",
         kMaxImageNameSize, quote(name.substr(0, 2 * kMaxImageNameSize)));
  }
  return lower;
}

void add_image(const Home& home, std::string_view name, const std::function<void(int file)>& fill) {
  const Path path = path_of(home, name);
  const Path folder = path.parent_path();
  make_private_directories(folder);
  // The file has no name until it is complete, so a crash leaves nothing behind.
  const Fd file = open_file(folder, O_RDWR | O_TMPFILE);
  fill(file.get());
  require_erofs(file.get());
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
  const std::string source = fmt::format("/proc/self/fd/{}", file.get());
  check(::linkat(AT_FDCWD, source.c_str(), AT_FDCWD, draft.c_str(), AT_SYMLINK_FOLLOW), "make {}",
        draft.native());
  try {
    rename_file(draft, path);
  } catch (const Error&) {
    ::unlink(draft.c_str());
    throw;
  }
  sync_directory(folder);
  replace_file(Importer::hash_file_of(path), hash, Durability::kSynced);
}

void remove_image(const Home& home, std::string_view name) {
  const Path path = path_of(home, name);
  remove_file(Importer::hash_file_of(path));
  if (!remove_file(path)) {
    fail(ErrorCode::kImageNotFound, "there is no image named {}", quote(name));
  }
}

}  // namespace hutch
