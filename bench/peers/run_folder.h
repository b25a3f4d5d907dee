#pragma once

#include <functional>

#include "base/file.h"

namespace hutch::bench {

// Where one of a peer's guests runs: a folder, and a network namespace that has a TAP device and no
// route out. Destroying this object removes both.
class PeerRunFolder {
 public:
  static constexpr const char* kTapName = "tap0";
  // The name of the guest's disk in folder().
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
  // Listens on a free TCP port in the namespace. QEMU's guest reaches it through the loopback, and
  // Firecracker's through the TAP device, which gets the gateway's address.
  Fd listen() const;

 private:
  Path folder_;
  Fd namespace_;
};

}  // namespace hutch::bench
