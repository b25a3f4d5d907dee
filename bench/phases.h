#pragma once

#include "bench/recorder.h"
#include "bench/subject.h"

// Divides the time that a client waited for a guest into phases. The subject reports how long the
// monitor's own phases took, and the rest of the wait is one more phase, which is put first.

namespace hutch::bench {

// For a create, a boot or a wake.
Phases start_phases(const Traits& subject, Guest& guest, Start how, Clock::duration wait);

// The copies start side by side, so the phases are those of the slowest copy.
Phases fork_phases(const Traits& subject, const Guests& copies, Clock::duration wait);

Phases with_command(Phases phases, Clock::duration command);

// The time stamp of "Run /init as init process" in what dmesg prints.
std::optional<Clock::duration> time_until_init(std::string_view kernel_log);

}  // namespace hutch::bench
