#pragma once

#include <string>
#include <utility>

#include "base/cancel.h"
#include "base/file.h"
#include "layers/layer.h"
#include "sandbox/store/hash.h"
#include "sandbox/store/manifest.h"

namespace hutch {

// A file of the store while it is being written. It is deleted unless it is committed.
class Draft {
 public:
  // An unnamed draft is hidden from the garbage collector, so only its commit() needs the store
  // held.
  enum class Naming { kNamed, kUnnamed };

  // Once a stop is requested, a write throws kCancelled.
  explicit Draft(Path folder, std::stop_token stop = {}, Naming naming = Naming::kNamed);
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft();

  void write(Bytes bytes);
  LayerWriter layer_writer();

  // Hashes and writes what is still buffered, and gives the file for reading.
  int flush();
  std::string hash() const { return hasher_.digest(); }

  // Makes the contents durable and read-only, under `name` or else a new one. The name is durable
  // after Store::sync().
  StoredFile commit(std::string name = {});
  // Gives the file a new name without syncing it, and returns it open: see UnsyncedFiles.
  std::pair<StoredFile, Fd> commit_unsynced();

 private:
  void write_through(Bytes bytes);
  std::pair<StoredFile, Fd> rename_to(std::string name);

  std::stop_token stop_;
  Naming naming_;
  Path path_;
  Fd file_;
  std::string buffer_;
  Hasher hasher_;
};

// When the file's contents or attributes last changed.
int64_t change_time_ns(int file);
// When the file's contents last changed. Unlike the change time, a copy of the file can keep this.
int64_t modification_time_ns(int file);

}  // namespace hutch
