#pragma once

#include <optional>
#include <string_view>

#include "hutch/home.h"
#include "service/fleet/catalog.h"

// The volumes and snapshots of a home, for `hutch vm`. It can use any of them by its id, and those
// of the home's administrator by the names that the service has for them. The service need not run.
// An entry has only its id and its name.
namespace hutch {

std::optional<CatalogEntry> find_shared_volume(const Home& home, std::string_view name_or_id);
std::optional<CatalogEntry> find_shared_snapshot(const Home& home, std::string_view name_or_id);

}  // namespace hutch
