#include "sandbox/store/names.h"

#include "base/file.h"
#include "base/io.h"
#include "sandbox/store/hash.h"
#include "sandbox/store/locked_entry.h"

namespace hutch {

Path Names::file_of(std::string_view name) const {
  return folder_ / sha256_of(name);
}

std::optional<std::string> Names::read_id(const Path& file) const {
  std::string id = read_file_if_present(file).value_or("");
  return store_.has(Store::Kind::kSandbox, id) ? std::optional(std::move(id)) : std::nullopt;
}

std::optional<std::string> Names::find(std::string_view name) const {
  return read_id(file_of(name));
}

FileLock Names::lock(std::string_view name, const std::stop_token& stop) const {
  make_private_directories(folder_);
  return lock_entry(file_of(name), stop);
}

// The file is written in place, since it bears the lock. A part of an id leaves the name free.
void Names::assign(std::string_view name, const std::string& id) const {
  const Fd file = open_file(file_of(name), O_WRONLY | O_TRUNC);
  write_all(file.get(), to_bytes(id));
  sync_file(file.get());
  sync_directory(folder_);
  sync_directory(store_.root());
}

void Names::remove_unused() const {
  for (const Path& file : file_exists(folder_) ? list_folder(folder_) : std::vector<Path>()) {
    remove_entry_if(file, [&] { return !read_id(file); });
  }
}

}  // namespace hutch
