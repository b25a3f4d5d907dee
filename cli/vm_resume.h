#pragma once

#include <memory>

#include "api/input.h"
#include "hutch/log.h"
#include "service/fleet/fleet.h"

namespace hutch::cli {

// Returns the running sandbox of `hutch vm`: the saved one of that name, woken, or else a new one.
// `request` was read from `settings`, which tells the options that the user gave from the defaults.
// A saved sandbox takes each given setting that can change, and keeps those that were left out.
// Throws UsageError if a given setting differs and cannot change.
std::shared_ptr<ManagedSandbox> resume_or_create(Fleet& fleet, const api::Input& settings,
                                                 const CreateRequest& request, bool at_last_save,
                                                 const Log& log);

}  // namespace hutch::cli
