#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "base/file_lock.h"
#include "sandbox/store/store.h"

namespace hutch {

// Leads from a name to its sandbox. Each name has a file with an id, and is free if the file is
// missing or no sandbox has that id. Safe from many threads and processes.
class Names {
 public:
  explicit Names(const Store& store) : store_(store), folder_(store.root() / "names") {}

  std::optional<std::string> find(std::string_view name) const;

  // Keep the lock from before find() until the sandbox has been made. Hold the store.
  [[nodiscard]] FileLock lock(std::string_view name, const std::stop_token& stop) const;
  // Call it with the lock, before the sandbox is made.
  void assign(std::string_view name, const std::string& id) const;

  // For the garbage collector, while nobody holds the store.
  void remove_unused() const;

 private:
  Path file_of(std::string_view name) const;
  std::optional<std::string> read_id(const Path& file) const;

  const Store& store_;
  Path folder_;
};

}  // namespace hutch
