#pragma once

#include <optional>
#include <string>

#include "service/fleet/database.h"
#include "service/fleet/usage.h"

namespace hutch {

// The usage of each item, which is a sandbox, a snapshot or a volume. An item's charges stay after
// it is deleted.
class Ledger {
 public:
  explicit Ledger(Database& database) : database_(database) {}

  // May be called many times for one run. The run counts once, with its latest figures.
  void record_run(const std::string& item, const Tenant& tenant, const RunUsage& run,
                  uint64_t memory);
  // Adds to a run that has been recorded.
  void add_traffic(const std::string& item, const std::string& run_id, network::Traffic traffic);
  // The item holds this much from `now` on. Pass zero when it is deleted. Storage is charged by
  // the service's clock, and the date only says which period a charge falls in.
  void record_storage(const std::string& item, const Tenant& tenant, uint64_t bytes, Instant now);

  // What is left out matches everything.
  struct Filter {
    std::optional<std::string> item;
    std::optional<Tenant> tenant;
    Time since;
    // The id of a run to leave out, for a caller that has newer figures of that run.
    std::optional<std::string> without_run;
  };
  Usage total(const Filter& filter, Instant now) const;

 private:
  Database& database_;
};

}  // namespace hutch
