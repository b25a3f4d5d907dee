#pragma once

#include <memory>

#include "api/input.h"
#include "hutch/log.h"
#include "service/fleet/fleet.h"

namespace hutch::cli {

// The running sandbox of `hutch vm`. `request` was read from `settings`, which tell what was given.
// One that was saved takes each setting that can change, keeps those that were left out, and throws
// UsageError for any other that differs.
std::shared_ptr<ManagedSandbox> resume_or_create(Fleet& fleet, const api::Input& settings,
                                                 const CreateRequest& request, bool at_last_save,
                                                 const Log& log);

}  // namespace hutch::cli
