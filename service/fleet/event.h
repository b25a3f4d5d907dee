#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/host_clock.h"
#include "service/fleet/tenant.h"

namespace hutch {

// docs/events.md says what each means.
enum class EventType : uint8_t {
  kCreated,
  kChanged,
  kDeleted,
  kRan,
  kWrote,
  kPaused,
  kWoke,
  kCrashed,
  kStopped,
  kDenied,
  kRefused,
};

// In the order of EventType.
inline constexpr auto kEventTypeNames =
    std::to_array<std::string_view>({"created", "changed", "deleted", "ran", "wrote", "paused",
                                     "woke", "crashed", "stopped", "denied", "refused"});

using EventDetails = std::map<std::string, std::string>;

struct Event {
  // Grows with each event, and is at least its time in microseconds. So no id is given twice, even
  // if a power cut loses the last events.
  int64_t id = 0;
  Time time = {};
  std::string type = {};
  // Whose thing it is about.
  Tenant tenant;
  // The name of the tenant that acted, and the id of its key.
  std::optional<std::string> by = {};
  std::optional<std::string> key = {};
  std::optional<std::string> sandbox_id = {};
  std::optional<std::string> sandbox_name = {};
  EventDetails details = {};
};

// What is left out matches everything.
struct EventQuery {
  std::optional<Tenant> tenant = {};
  // An id, or else a name.
  std::optional<std::string> sandbox = {};
  // The same, but only an id.
  std::optional<std::string> sandbox_id = {};
  std::vector<std::string> types = {};
  std::optional<std::string> key = {};
  std::optional<Time> since = {};
  std::optional<Time> until = {};
  // The page begins past this id.
  std::optional<int64_t> cursor = {};
  bool is_newest_first = false;
  size_t limit = 100;
};

struct EventPage {
  std::vector<Event> events;
  // The id of the last event of all when the page was read, whether it matched or not.
  int64_t last_id = 0;
};

}  // namespace hutch
