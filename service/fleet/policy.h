#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <set>
#include <string_view>
#include <type_traits>

// The options that a create stores with a sandbox, and that an update can change. To add one, give
// it a member of Policy and an entry in for_each_policy_field(), and add its column in schema.cc.
// The range check, the SQL and the JSON of a create, an update and a reply follow from the entry.

namespace hutch {

// The retention of a sandbox without a name, which nobody could ask for once its id is forgotten.
inline constexpr std::chrono::days kKeepUnnamed{30};
// The longest term of a lease, and the longest time before an idle pause.
inline constexpr std::chrono::seconds kMaxWait = std::chrono::days(365);

// When the fleet pauses or deletes a sandbox by itself.
struct Policy {
  // Zero turns the idle pause off.
  std::chrono::seconds idle_pause{60};
  // The retention: how long the sandbox is kept after it last ran. If empty, until it is stopped.
  std::optional<std::chrono::days> keep;
  // In dollars, over the sandbox's whole life.
  std::optional<double> spending_cap;
  // The lease ends on time, even during a call.
  bool has_strict_lease = false;
  // At the end of its lease the sandbox pauses, even if it has no name.
  bool pauses_at_lease_end = false;
  // Otherwise no call but a wake undoes a pause that was asked for, or that a lease's end made.
  bool auto_wake = true;
  // A wake gives a sandbox that has no lease one of this term, unless that is zero.
  std::chrono::seconds wake_lease{0};

  bool operator==(const Policy&) const = default;
};

// Describes one member of Policy. `T` decides how the value is checked (policy.cc), stored
// (record_table.cc) and written as JSON (api/rest/sandbox_json.cc).
template <typename T>
struct PolicyField {
  T Policy::* member;
  std::string_view json_name;
  // In the table `sandboxes`.
  std::string_view column;
  // A plain value is from 0 to `max`. An optional is off when it is empty, and so cannot be 0.
  int64_t max = 0;
  // The message for a value out of range, in which {} stands for `max`.
  std::string_view range_message = {};
};

// Calls `visit` with the PolicyField of each member.
void for_each_policy_field(const auto& visit) {
  visit(PolicyField<std::chrono::seconds>{
      .member = &Policy::idle_pause,
      .json_name = "idlePauseSeconds",
      .column = "idle_pause_seconds",
      .max = kMaxWait.count(),
      .range_message = "the idle pause must be from 0 (never) to {} seconds",
  });
  visit(PolicyField<std::optional<std::chrono::days>>{
      .member = &Policy::keep,
      .json_name = "keepDays",
      .column = "keep_days",
      .max = 365,
      .range_message = "a paused sandbox is kept from 1 to {} days",
  });
  visit(PolicyField<std::optional<double>>{
      .member = &Policy::spending_cap,
      .json_name = "spendingCap",
      .column = "spending_cap",
      .max = 1'000'000'000,
      .range_message = "a spending cap must be more than 0 dollars",
  });
  visit(PolicyField<bool>{&Policy::has_strict_lease, "strictLease", "strict_lease"});
  visit(PolicyField<bool>{&Policy::pauses_at_lease_end, "pauseAtLeaseEnd", "pause_at_lease_end"});
  visit(PolicyField<bool>{&Policy::auto_wake, "autoWake", "auto_wake"});
  visit(PolicyField<std::chrono::seconds>{
      .member = &Policy::wake_lease,
      .json_name = "wakeLeaseSeconds",
      .column = "wake_lease_seconds",
      .max = kMaxWait.count(),
      .range_message = "the lease for a wake must be from 0 (none) to {} seconds",
  });
}

// Throws kInvalidArgument if a member is out of its range.
void check_policy(const Policy& policy);
void check_lease_term(std::chrono::seconds term);

// New values for some members of a Policy.
class PolicyChange {
 public:
  template <typename T>
  PolicyChange& set(T Policy::* member, const std::type_identity_t<T>& value) {
    values_.*member = value;
    columns_.insert(column_of(member));
    return *this;
  }

  template <typename T>
  bool has(T Policy::* member) const {
    return columns_.contains(column_of(member));
  }

  void apply_to(Policy& policy) const;

 private:
  template <typename T>
  static std::string_view column_of(T Policy::* member) {
    std::string_view column;
    for_each_policy_field([&]<typename Other>(const PolicyField<Other>& field) {
      if constexpr (std::is_same_v<T, Other>) {
        column = field.member == member ? field.column : column;
      }
    });
    return column;
  }

  Policy values_;
  // Those of the members that were set.
  std::set<std::string_view> columns_;
};

}  // namespace hutch
