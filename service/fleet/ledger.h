#pragma once

#include <optional>
#include <stop_token>
#include <string>

#include "service/fleet/database.h"
#include "service/fleet/usage.h"

namespace hutch {

// The usage of each item, which is a sandbox, a snapshot or a volume. An item's charges stay after
// it is deleted.
class Ledger {
 public:
  // Charges that ended longer ago are rolled up.
  static constexpr std::chrono::days kDetailKept{90};

  // Reads every charge, once.
  explicit Ledger(Database& database);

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
  };
  // Reads every charge that matches, and holds up no other caller meanwhile.
  Usage total(const Filter& filter, Instant now) const;

  // All that the tenant has now.
  uint64_t stored_bytes(const Tenant& tenant) const;

  // The time that these three take does not grow with the number of charges.
  uint64_t stored_bytes(const std::string& item) const;
  // Without the storage since each item's size last changed.
  Usage grand_total() const;
  // `without_run` is for a caller that has newer figures of that run.
  Usage total_of_sandbox(const std::string& id, const std::string& without_run, Instant now) const;

  // Replaces old charges by their sums for each tenant and hour, and for each item that still
  // exists. It works in small steps, and throws kCancelled between them.
  void roll_up(Instant now, const std::stop_token& stop);

 private:
  bool roll_up_some(const std::string& tenant, Time before);

  Database& database_;
};

}  // namespace hutch
