#include "sandbox/store/backup.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <functional>

#include "base/cancel.h"
#include "base/fail.h"
#include "base/size.h"
#include "sandbox/store/image_catalog.h"
#include "sandbox/store/run_folder.h"

namespace hutch {
namespace {

void link_to(const Path& target, const Path& link) {
  check(::symlink(std::filesystem::absolute(target).c_str(), link.c_str()), "make {}",
        link.native());
}

void copy_if_present(const Path& from, const Path& to) {
  if (const std::optional<std::string> contents = read_file_if_present(from)) {
    replace_file(to, *contents, Durability::kCached);
  }
}

// The copy must not take the last of the disk from the guests.
void require_room_for(const Path& volume) {
  const uint64_t needed = 2 * allocated_size(volume);
  std::error_code unknown;
  if (const uint64_t free = std::filesystem::space(volume, unknown).available; free < needed) {
    fail(ErrorCode::kNoSpace, "the home's disk has {} free, and needs {} to copy volume {} safely",
         format_size(free), format_size(needed), volume.filename().native());
  }
}

}  // namespace

Backup::Backup(Store& store, std::stop_token stop)
    : store_(store), folder_(store.backup_folder()), stop_(std::move(stop)) {
  discard(store_);
  make_private_directories(folder_ / "layers");
}

void Backup::discard(const Store& store) {
  std::error_code left_for_later;
  std::filesystem::remove_all(store.backup_folder(), left_for_later);
}

Path Backup::path_of(Store::Kind kind, const std::string& id) const {
  return folder_ / store_.folder_of(kind).filename() / id;
}

// Opening a file checks it, so that damage does not pass into a backup unseen.
void Backup::add_link(const StoredFile& file) {
  if (linked_.insert(file.name).second) {
    store_.keep(file.name);
    store_.open(file, stop_);
    link_to(store_.path_of(file), folder_ / "layers" / file.name);
  }
}

void Backup::add_manifest(Store::Kind kind, const std::string& id, Manifest manifest) {
  throw_if_cancelled(stop_);
  for (const StoredFile* const file : manifest.files()) {
    add_link(*file);
  }
  const RunFolder copy(path_of(kind, id));
  make_private_directories(copy.path());
  write_manifest(copy.manifest(), manifest, Durability::kCached);
}

void Backup::add_sandbox(const std::string& id, Manifest saved) {
  for (const AttachedVolume& volume : saved.volumes) {
    mounts_.emplace_back(id, volume.mount.volume_id);
  }
  add_manifest(Store::Kind::kSandbox, id, std::move(saved));
  copy_if_present(RunFolder(store_.path_of(Store::Kind::kSandbox, id)).console_log(),
                  RunFolder(path_of(Store::Kind::kSandbox, id)).console_log());
}

void Backup::remove_sandbox(const std::string& id) const {
  std::filesystem::remove_all(path_of(Store::Kind::kSandbox, id));
}

void Backup::add_snapshot(const std::string& id) try {
  const FileLock hold = store_.hold();
  add_manifest(Store::Kind::kSnapshot, id, store_.read_snapshot(id));
} catch (const Error&) {
  if (store_.has(Store::Kind::kSnapshot, id)) {
    throw;
  }
}

void Backup::add_images() {
  const FileLock hold = store_.hold();
  add_copy("catalog");
  for (const Path& file :
       file_exists(folder_ / "catalog") ? list_folder(folder_ / "catalog") : std::vector<Path>()) {
    const ImageRecord record =
        parse_image_record(read_file(file), store_.root() / "catalog" / file.filename());
    add_link(record.image);
    for (const auto* const layers : {&record.image_layers, &record.layers}) {
      std::ranges::for_each(*layers, std::bind_front(&Backup::add_link, this));
    }
  }
  // These can be replaced or deleted at any time, so each gets a second name.
  if (file_exists(store_.root() / "images")) {
    make_private_directories(folder_ / "images");
    for (const Path& file : list_folder(store_.root() / "images")) {
      const Path link = folder_ / "images" / file.filename();
      if (file.extension() == ".erofs") {
        check(::link(file.c_str(), link.c_str()) < 0 && errno != ENOENT ? -1 : 0, "make {}",
              link.native());
        copy_if_present(file.native() + ".xxh128", link.native() + ".xxh128");
      }
    }
  }
}

bool Backup::add_volume(const std::string& id) const try {
  const Path path = store_.path_of(Store::Kind::kVolume, id);
  const Fd volume = open_file(path, O_RDONLY);
  struct stat before{};
  check(::fstat(volume.get(), &before), "look at {}", path.native());
  const Path copy = path_of(Store::Kind::kVolume, id);
  make_private_directories(copy.parent_path());
  require_room_for(path);
  copy_sparse_file(path, copy, stop_);
  const std::array times{before.st_atim, before.st_mtim};
  check(::utimensat(AT_FDCWD, copy.c_str(), times.data(), 0), "set the time of {}", copy.native());
  if (modification_time_ns(volume.get()) != modification_time_ns(open_file(copy, O_RDONLY).get())) {
    remove_file(copy);
    return false;
  }
  return true;
} catch (const Error&) {
  if (store_.has(Store::Kind::kVolume, id)) {
    throw;
  }
  return true;
}

bool Backup::has_volume(const std::string& id) const {
  return file_exists(path_of(Store::Kind::kVolume, id));
}

void Backup::remove_sandboxes_without_volumes() const {
  for (const auto& [sandbox, volume] : mounts_) {
    if (!has_volume(volume) && !store_.has(Store::Kind::kSandbox, sandbox)) {
      remove_sandbox(sandbox);
    }
  }
}

void Backup::add_copy(const Path& name) const {
  const Path original = store_.root() / name;
  if (std::error_code missing; std::filesystem::is_directory(original, missing)) {
    make_private_directories(folder_ / name);
    for (const Path& entry : list_folder(original)) {
      add_copy(name / entry.filename());
    }
  } else if (name.extension() != ".draft") {
    copy_if_present(original, folder_ / name);
  }
}

}  // namespace hutch
