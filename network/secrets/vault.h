#pragma once

#include <mutex>
#include <string>
#include <string_view>

#include "base/file.h"

namespace hutch::network {

// Encrypts what must not lie on a disk in the clear, with AES-256-GCM. Safe from many threads.
class Vault {
 public:
  // The key is read, or made if there is no such file, when it is first needed.
  explicit Vault(Path key_file) : key_file_(std::move(key_file)) {}

  // `purpose` is not stored, and must be the same to unseal: no file can stand in for another.
  std::string seal(std::string_view plain, std::string_view purpose);
  // Throws kMalformedData, naming `purpose`.
  std::string unseal(std::string_view sealed, std::string_view purpose);

 private:
  const std::string& key();

  const Path key_file_;
  std::mutex mutex_;
  std::string key_;
};

// Makes a durable file unless there is one. Of several processes that race, one wins.
void create_file_once(const Path& path, std::string_view contents);

}  // namespace hutch::network
