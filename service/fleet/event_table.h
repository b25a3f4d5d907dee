#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "service/fleet/database.h"
#include "service/fleet/event.h"

namespace hutch {

// The stored events, in a database of their own, so that neither their number nor damage to them
// can keep the fleet from starting. add() is for one thread at a time, and the rest for any.
class EventTable {
 public:
  // Keeps the newest `kept` events of each type for each tenant, and up to a hundredth more.
  EventTable(const std::optional<Path>& path, uint32_t kept);

  // Gives each its id. All or nothing.
  void add(const std::vector<Event>& events);
  EventPage find(const EventQuery& query);

  Database& database() { return database_; }

 private:
  void trim_if_due(const Event& added);

  Database database_;
  const uint32_t kept_;
  int64_t last_id_ = 0;
  // By tenant and type.
  std::map<std::pair<std::string, std::string>, uint32_t> additions_;
};

}  // namespace hutch
