#include "service/host/restore.h"

#include <unistd.h>

#include <memory>

#include "base/child.h"
#include "base/fail.h"
#include "base/text.h"

namespace hutch::host {
namespace {

// It is the last file in a backup, so it shows that none is missing.
constexpr const char* kDatabase = "fleet.db";

void require_vacant(const Path& path) {
  if (file_exists(path)) {
    fail(ErrorCode::kConflict,
         "this home already has {}, and a restore replaces nothing: set HUTCH_HOME to a new folder",
         quote(path.filename().native()));
  }
}

void unpack(int archive, const Path& folder) {
  const Fd errors = make_memory_file("");
  Child tar({.arguments = {"tar", "--extract", "--file=-", "--no-same-owner"},
             .fds = {archive, errors.get(), errors.get()},
             .directory = folder,
             .environment = {"TAR_OPTIONS="}});
  if (tar.wait() != 0) {
    fail(ErrorCode::kInvalidArgument, "cannot unpack the backup: {}", last_lines(errors.get()));
  }
  if (!file_exists(folder / kDatabase)) {
    fail(ErrorCode::kInvalidArgument, "that is not a whole backup: it has no {}", kDatabase);
  }
}

}  // namespace

void restore_backup(const Path& home, int archive) {
  require_vacant(home / kDatabase);
  // A service clears this folder too, if the restore is killed.
  const Path draft = home / "backup.tmp";
  const auto clear = [&](void* /*unused*/ = nullptr) {
    std::error_code left_for_later;
    std::filesystem::remove_all(draft, left_for_later);
  };
  clear();
  const std::shared_ptr<void> tidy(nullptr, clear);
  make_private_directories(draft);
  unpack(archive, draft);

  std::vector<Path> entries = list_folder(draft);
  std::erase(entries, draft / kDatabase);
  for (const Path& entry : entries) {
    require_vacant(home / entry.filename());
  }
  for (const Path& entry : entries) {
    rename_file(entry, home / entry.filename());
  }
  check(::syncfs(open_file(home, O_RDONLY | O_DIRECTORY).get()), "sync {}", home.native());
  rename_file(draft / kDatabase, home / kDatabase);
  sync_directory(home);
}

}  // namespace hutch::host
