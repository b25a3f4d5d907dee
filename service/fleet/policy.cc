#include "service/fleet/policy.h"

#include "base/fail.h"

namespace hutch {
namespace {

double number_of(double value) {
  return value;
}

template <typename Rep, typename Period>
double number_of(std::chrono::duration<Rep, Period> value) {
  return static_cast<double>(value.count());
}

template <typename T>
void check_range(const PolicyField<T>& field, double number, bool allows_zero) {
  // NaN fails every comparison, and so is out of range.
  const bool is_in_range =
      (allows_zero ? number >= 0 : number > 0) && number <= static_cast<double>(field.max);
  if (!is_in_range) {
    fail(ErrorCode::kInvalidArgument, "{}, not {}",
         fmt::format(fmt::runtime(field.range_message), field.max), number);
  }
}

template <typename T>
void check_field(const PolicyField<T>& field, const T& value) {
  check_range(field, number_of(value), /*allows_zero=*/true);
}

template <typename T>
void check_field(const PolicyField<std::optional<T>>& field, const std::optional<T>& value) {
  if (value) {
    check_range(field, number_of(*value), /*allows_zero=*/false);
  }
}

void check_field(const PolicyField<bool>& /*field*/, bool /*value*/) {}

}  // namespace

void check_lease_term(std::chrono::seconds term) {
  if (term.count() < 1 || term > kMaxWait) {
    fail(ErrorCode::kInvalidArgument, "a lease must be from 1 to {} seconds, not {}",
         kMaxWait.count(), term.count());
  }
}

void check_policy(const Policy& policy) {
  for_each_policy_field([&](const auto& field) { check_field(field, policy.*field.member); });
}

void PolicyChange::apply_to(Policy& policy) const {
  for_each_policy_field([&](const auto& field) {
    if (columns_.contains(field.column)) {
      policy.*field.member = values_.*field.member;
    }
  });
}

}  // namespace hutch
