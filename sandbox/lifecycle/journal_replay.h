#pragma once

#include "hutch/home.h"
#include "sandbox/store/manifest.h"

// When a volume's writer crashes, its latest synced changes are only in ext4's journal. A read-only
// guest cannot replay that journal, and the host's kernel must never mount what a guest wrote.

namespace hutch {

bool needs_journal_replay(const Path& volume);

// Boots a small machine that runs only the agent, and has it mount and unmount the volume. It has
// the image of the sandbox that is to read the volume. Hold the store.
void replay_journal(Home& home, const Manifest& reader, const std::string& volume_id,
                    const std::stop_token& stop);

}  // namespace hutch
