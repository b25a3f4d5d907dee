#pragma once

#include <cstdint>
#include <string>

#include "sandbox/store/run_folder.h"
#include "sandbox/store/store.h"

namespace hutch {

// Counts a template towards the tenant's share of the budget.
void charge_template(const RunFolder& folder, const std::string& tenant);

// Deletes the templates that no create has used for a long time, such as those of an older Hutch.
// Then, while the rest are over the budget, the tenant whose templates take most of it loses its
// least recently used. The template that was used last always stays. The layers are left to the
// garbage collector, which keeps those that a sandbox or a snapshot still has.
//
// Tenants' copies (Store::open_copy) count as templates do, but stay while they are in use.
void evict_templates(const Store& store, uint64_t budget);

}  // namespace hutch
