#include "sandbox/store/unsynced_files.h"

#include <unistd.h>

#include "base/fail.h"

namespace hutch {

UnsyncedFiles::~UnsyncedFiles() {
  for (const auto& [stored, file] : files_) {
    ::unlink(store_.path_of(stored).c_str());
  }
}

StoredFile UnsyncedFiles::add(Draft& draft) {
  const std::lock_guard lock(mutex_);
  return files_.emplace_back(draft.commit_unsynced()).first;
}

void UnsyncedFiles::sync() {
  const std::lock_guard lock(mutex_);
  if (!failure_ && !files_.empty()) {
    try {
      for (const auto& [stored, file] : files_) {
        sync_file(file.get());
      }
      store_.sync();
      files_.clear();
    } catch (const Error& error) {
      failure_ = error;
    }
  }
  if (failure_) {
    fail(failure_->code(), "{} in {}", failure_->what(), store_.root().native());
  }
}

}  // namespace hutch
