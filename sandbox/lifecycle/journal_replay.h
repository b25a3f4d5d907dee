#pragma once

#include "hutch/home.h"
#include "sandbox/store/manifest.h"

// A volume whose writer crashed has its latest synced changes in ext4's journal alone. A reader
// cannot replay that, and the host's kernel must never mount what a guest wrote.

namespace hutch {

bool needs_journal_replay(const Path& volume);

// Has a small machine of its own, which runs nothing but the agent, mount and unmount the volume.
// Any image will do. Hold the store.
void replay_journal(Home& home, const StoredFile& image, const std::string& volume_id);

}  // namespace hutch
