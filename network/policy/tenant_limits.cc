#include "network/policy/tenant_limits.h"

#include <algorithm>

#include "base/fail.h"
#include "base/text.h"
#include "network/host_routes.h"
#include "network/policy/closed_ranges.h"

namespace hutch::network {
namespace {

bool is_one_address(const Prefix& prefix) {
  return prefix == Prefix::only(prefix.address);
}

// The range that an --open must lie within. 127.0.0.0/8 is as plain a wish as 127.0.0.1.
std::optional<ClosedRange> range_to_open(const Prefix& addresses, bool is_this_host) {
  return find_closed_range(addresses, is_this_host && !is_loopback(addresses.address));
}

std::string refusal_of(const std::string& target, const ClosedRange& closed) {
  return fmt::format(
      "{0} is {1}, which a tenant cannot open. The administrator can, on this sandbox or with "
      "`hutch serve --open {0}`",
      target, closed.description);
}

}  // namespace

TenantLimits::TenantLimits(const Site& site) : administrator_(site.administrator) {
  for (const std::string& text : site.open) {
    const std::optional<Prefix>& prefix = open_.emplace_back(text).prefix();
    if (!prefix || !(is_one_address(*prefix) || find_closed_range(*prefix))) {
      fail(ErrorCode::kInvalidArgument,
           "{} would open nothing to tenants: give one address, or a range inside a closed one, "
           "such as 10.1.0.0/16",
           quote(text));
    }
  }
}

bool TenantLimits::apply_to(const Settings& settings) const {
  return !administrator_.empty() && !settings.secret_scope.empty() &&
         settings.secret_scope != administrator_;
}

Refusal TenantLimits::judge(const Destination& destination, std::optional<uint16_t> port) const {
  const Address address = final_address(destination.endpoint.address);
  const std::optional<ClosedRange> closed =
      range_to_open(Prefix::only(address), destination.is_this_host);
  const auto opens = [&](const Rule& rule) { return rule.opens(closed->prefix, address, port); };
  if (!closed || std::ranges::any_of(open_, opens)) {
    return std::nullopt;
  }
  return refusal_of(port ? Endpoint{address, *port}.text() : address.text(), *closed);
}

Refusal TenantLimits::judge(const Endpoint& endpoint) const {
  return judge({endpoint, HostRoutes().reach(endpoint.address) == Reach::kThisHost}, endpoint.port);
}

Refusal TenantLimits::judge(const Rule& rule) const {
  if (!rule.prefix()) {
    return std::nullopt;
  }
  const Prefix& prefix = *rule.prefix();
  const std::optional<ClosedRange> closed = range_to_open(
      prefix, is_one_address(prefix) && HostRoutes().reach(prefix.address) == Reach::kThisHost);
  const auto opens = [&](const Rule& open) {
    return open.opens(closed->prefix, prefix.address, std::nullopt) && open.covers(rule);
  };
  if (!closed || std::ranges::any_of(open_, opens)) {
    return std::nullopt;
  }
  return refusal_of(rule.text(), *closed);
}

}  // namespace hutch::network
