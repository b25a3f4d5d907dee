#include "service/fleet/identity.h"

#include <sys/file.h>

#include "base/fail.h"
#include "base/file_lock.h"
#include "base/random.h"
#include "hutch/sandbox.h"
#include "sandbox/home_impl.h"
#include "sandbox/labels.h"
#include "sandbox/store/hash.h"
#include "service/fleet/recovery.h"

namespace hutch {
namespace {

namespace fs = std::filesystem;

constexpr size_t kPrefixDigits = 12;
constexpr char kNamedLetter = 'v';
constexpr char kPrivateLetter = 't';

Path folder_of_vms(const Path& home) {
  return fs::absolute(home) / "vms";
}

// Empty if another process has the lock, or has deleted the file.
Fd try_lock(const Path& path) {
  Fd lock = open_file(path, O_RDWR | O_CREAT);
  return lock_file(lock.get(), LOCK_EX | LOCK_NB) && fs::exists(path) ? std::move(lock) : Fd();
}

// Deletes the lock file last, so that after a failure the next fleet finds it and tries again.
void remove_private_fleet(const std::shared_ptr<Home>& home, const Path& lock_path) {
  const std::string prefix = lock_path.stem();
  const auto own = [&](std::vector<std::string> ids) {
    std::erase_if(ids, [&](const std::string& id) { return !id.starts_with(prefix); });
    return ids;
  };
  for (const std::string& id : own(home->sandbox_ids())) {
    if (const std::shared_ptr<Sandbox> sandbox = open_if_made(home, id)) {
      sandbox->stop();
    }
  }
  for (const std::string& id : own(home->snapshot_ids())) {
    home->remove_snapshot(id);
  }
  for (const std::string& id : own(home->volume_ids())) {
    home->remove_volume(id);
  }
  fs::remove(lock_path);
}

bool is_lock_of_private_fleet(const Path& file) {
  const std::string prefix = file.stem();
  return file.extension() == ".lock" && prefix.starts_with(kPrivateLetter) &&
         prefix.size() == 1 + kPrefixDigits;
}

}  // namespace

FleetIdentity::FleetIdentity(const FleetOptions& options)
    : is_private_(options.kind == FleetKind::kPrivate) {
  const Path& home = options.home.path;
  const auto take = [&](std::string prefix, const Path& folder, const std::string& name) {
    id_prefix_ = std::move(prefix);
    lock_path_ = folder / (name + ".lock");
    make_private_directories(folder);
    lock_ = try_lock(lock_path_);
  };
  if (options.kind == FleetKind::kService) {
    take("s", fs::absolute(home), "fleet");
    if (!lock_) {
      fail(ErrorCode::kConflict,
           "another service is using {}: end it with 'hutch shutdown', or set another HUTCH_HOME",
           home.native());
    }
  } else if (options.kind == FleetKind::kNamed) {
    const std::string prefix = kNamedLetter + hash_of(options.name).substr(0, kPrefixDigits);
    take(prefix, folder_of_vms(home), prefix);
    if (!lock_) {
      fail(ErrorCode::kConflict,
           "another `hutch vm` in {} is called {}: choose another name, or give --ephemeral",
           home.native(), quote_name(options.name));
    }
  }
  // A private fleet takes a random prefix. It may need several tries: until the new lock file is
  // locked, another fleet may mistake it for a killed fleet's, and delete it.
  while (!lock_) {
    const std::string prefix = kPrivateLetter + random_id(kPrefixDigits / 2);
    take(prefix, folder_of_vms(home), prefix);
  }
}

Path FleetIdentity::file(std::string_view extension) const {
  return is_private_ ? Path() : Path(lock_path_).replace_extension(extension);
}

void FleetIdentity::remove_leftovers(const std::shared_ptr<Home>& home) const {
  remove_private_fleet(home, lock_path_);
}

bool remove_leftovers_of_killed_fleets(const std::shared_ptr<Home>& home) {
  // A cluster's service would look for those sandboxes on its nodes.
  if (home->impl().remote()) {
    return false;
  }
  const Log& log = home->options().log;
  bool has_removed = false;
  std::error_code no_folder;
  for (const Path& file : fs::directory_iterator(folder_of_vms(home->options().path), no_folder)) {
    try {
      // The kernel drops a file lock when its process ends, so a free lock proves that the fleet is
      // gone.
      if (const Fd lock = is_lock_of_private_fleet(file) ? try_lock(file) : Fd()) {
        remove_private_fleet(home, file);
        has_removed = true;
        log(LogLevel::kInfo, "ephemeral_remains_removed", {{"prefix", file.stem()}});
      }
    } catch (const std::exception& error) {
      log(LogLevel::kError, "clean_up_failed", {{"reason", error.what()}});
    }
  }
  return has_removed;
}

}  // namespace hutch
