#pragma once

#include "service/fleet/database.h"

namespace hutch {

// The migrations of the fleet's database. docs/service.md describes the tables.
Database::Migrations fleet_migrations();

}  // namespace hutch
