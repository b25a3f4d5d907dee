#pragma once

#include <cstdint>

#include "base/file.h"
#include "hutch/fd.h"

namespace hutch::agent {

// mount(2), which makes a missing mount point and throws.
void mount_at(const Path& point, const char* source, const char* type, unsigned long flags,
              const char* options = nullptr);

// A mounted ext4 file system. Its methods use descriptors, so they work even when the mount point
// is hidden, as the root disk's is. Destroying it does not unmount.
class Disk {
 public:
  Disk(const Path& device, const Path& point, bool read_only);

  int root() const { return root_.get(); }
  uint64_t device_size() const;

  // The kernel learns of a new size a little after the host has set it.
  void await_device_size(uint64_t size) const;

  // Does nothing if the file system fills its device.
  void grow() const;

 private:
  uint64_t block_count() const;
  void set_option(const char* name) const;

  Fd device_;
  Fd root_;
};

}  // namespace hutch::agent
