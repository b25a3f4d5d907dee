#pragma once

#include <functional>
#include <string>

#include "base/file.h"

// Makes a sandbox's image from a stranger's archive: a root file system's tar, an OCI image layout,
// or the output of `docker save`. These functions change the process's working folder. Their errors
// and warnings are safe to print, whatever the archive's files are called.
namespace hutch::oci {

using Warn = std::function<void(const std::string&)>;

// Unpacks the archive into the root file system `scratch`/root, and returns that folder. Both paths
// are absolute.
Path unpack_root(const Path& archive, const Path& scratch, const Warn& warn);

void make_erofs(const Path& root, const Path& output);

}  // namespace hutch::oci
