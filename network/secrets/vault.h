#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"

namespace hutch::network {

struct SealedFile {
  Path path;
  std::string purpose;
};

// Encrypts what must not lie on a disk in the clear, with AES-256-GCM. Safe from many threads.
//
// The key file is random bytes with no checksum, and anything sealed under a damaged key would be
// lost once the right key is restored. So a key is trusted only after it has decrypted something,
// or if nothing has been sealed yet.
class Vault {
 public:
  // Lists the files that may have been sealed so far. They need not exist.
  using Lister = std::function<std::vector<SealedFile>()>;

  // The key is read when it is first needed, and made if nothing has been sealed. `check_file` is
  // an empty sealed file that exists only to test the key, since some sealed values, such as
  // WireGuard files, are stored where `list` does not look.
  explicit Vault(Path key_file, Path check_file = {}, Lister list = {});

  // `purpose` is GCM's associated data: it is not stored and must be the same to unseal, so one
  // sealed file cannot be swapped for another. Both throw kMalformedData, naming the files that may
  // be damaged.
  std::string seal(std::string_view plain, std::string_view purpose);
  std::string unseal(std::string_view sealed, std::string_view purpose, const Path& origin = {});

 private:
  std::string read_key() const;
  std::string find_or_make_key() const;
  void write_check_file() const;

  const Path key_file_;
  const SealedFile check_;
  const Lister list_;
  // Guards `key_`. No other lock is taken under it.
  std::mutex mutex_;
  // Empty until the key is trusted.
  std::string key_;
};

// Makes a durable file unless there is one. Of several processes that race, one wins.
void create_file_once(const Path& path, std::string_view contents);

}  // namespace hutch::network
