#pragma once

#include "base/file.h"

namespace hutch::host {

// Unpacks a tar that `hutch backup` wrote. Throws, and leaves the home as it was, if the home has
// state already or the backup is not whole. The caller holds the ServiceLock.
void restore_backup(const Path& home, int archive);

}  // namespace hutch::host
