#pragma once

#include <functional>

#include "base/file.h"

namespace hutch::bench {

// The place of one of a peer's machines: a folder, and a network namespace with no way out that has
// a TAP device. Both go with this object.
class PeerRunFolder {
 public:
  static constexpr const char* kTapName = "tap0";
  // In its folder.
  static constexpr const char* kDiskName = "disk";

  // Makes a new folder in `parent`.
  explicit PeerRunFolder(const Path& parent);
  PeerRunFolder(const PeerRunFolder&) = delete;
  PeerRunFolder& operator=(const PeerRunFolder&) = delete;
  ~PeerRunFolder();

  const Path& folder() const { return folder_; }
  Path disk() const { return folder_ / kDiskName; }

  // The sockets and processes that `work` makes are in the namespace.
  void inside(const std::function<void()>& work) const;
  // On a free TCP port of both its loopback and its TAP device, which gets the gateway's address.
  Fd listen() const;

 private:
  Path folder_;
  Fd namespace_;
};

// Keeps the holes, and shares the blocks where the file system can.
void copy_sparse_file(const Path& from, const Path& to);

}  // namespace hutch::bench
