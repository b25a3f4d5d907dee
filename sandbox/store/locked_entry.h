#pragma once

#include <functional>
#include <stop_token>

#include "base/file_lock.h"

// Small files that bear a lock, and that the garbage collector deletes when nobody has that lock.
namespace hutch {

// Makes the file if it is missing.
[[nodiscard]] FileLock lock_entry(const Path& file, const std::stop_token& stop);

// Asks `is_unused` again once it has the lock.
void remove_entry_if(const Path& file, const std::function<bool()>& is_unused);

}  // namespace hutch
