#pragma once

#include <unistd.h>

#include <optional>
#include <string>
#include <string_view>

#include "sandbox/store/collection_log.h"
#include "sandbox/store/store.h"

namespace hutch {

// The files of an image that is being pulled, built or imported. That may take an hour, so it does
// not hold the store. It lists its files in a pin, which the garbage collector respects.
//
// fetched/ remembers which file each layer's digest became. A digest proves no right to a layer, so
// each entry is for one `holder`: a tenant that had the layer, or the repository that gave it.
//
// Safe from many threads.
class FetchedLayers {
 public:
  explicit FetchedLayers(Store& store);

  // Waits until nobody else has the lock of this holder and digest.
  [[nodiscard]] static FileLock lock(const Store& store, std::string_view holder,
                                     std::string_view digest, const std::stop_token& stop);

  // These two pin the file. find() gives nothing for one that has been collected or is damaged.
  std::optional<StoredFile> find(std::string_view holder, std::string_view digest);
  // Commits the draft under its SHA-256, unless the store has that file.
  StoredFile add(Draft& draft, const std::string& sha256);

  void remember(std::string_view holder, std::string_view digest, const StoredFile& file) const;

  // Without this, the files stay for an hour, so that work which was interrupted can go on.
  void unpin() const { ::unlink(pin_.c_str()); }

  // For the garbage collector.
  static void read_pins(const Store& store, NamedFiles& named);
  static void remove_unused(const Store& store);
  // Ends that hour for all.
  static void remove_abandoned_pins(const Store& store);

 private:
  void pin(const std::string& name);
  bool is_whole(const StoredFile& file);

  Store& store_;
  Path pin_;
  FileLock pin_lock_;
};

}  // namespace hutch
