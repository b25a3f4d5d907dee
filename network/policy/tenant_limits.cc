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

// An --open must give each of the host's addresses exactly. The loopback is the exception, since
// 127.0.0.0/8 can mean nothing but the host.
bool needs_exact_rule(const Address& address, bool is_this_host) {
  return is_this_host && !is_loopback(address);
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
  const std::optional<ClosedAddress> closed =
      find_closed_address(address, needs_exact_rule(address, destination.is_this_host));
  if (!closed || closed->is_opened_by(open_, port)) {
    return std::nullopt;
  }
  return refusal_of(port ? Endpoint{address, *port}.text() : address.text(), closed->range);
}

Refusal TenantLimits::judge(const Endpoint& endpoint) const {
  return judge({endpoint, HostRoutes().reach(endpoint.address) == Reach::kThisHost}, endpoint.port);
}

Refusal TenantLimits::judge(const Rule& rule) const {
  if (!rule.prefix()) {
    return std::nullopt;
  }
  const Prefix& prefix = *rule.prefix();
  const bool is_this_host =
      is_one_address(prefix) && HostRoutes().reach(prefix.address) == Reach::kThisHost;
  const std::optional<ClosedRange> closed =
      find_closed_range(prefix, needs_exact_rule(prefix.address, is_this_host));
  const auto opens = [&](const Rule& open) {
    return open.opens(closed->prefix, prefix.address, std::nullopt) && open.covers(rule);
  };
  if (!closed || std::ranges::any_of(open_, opens)) {
    return std::nullopt;
  }
  return refusal_of(rule.text(), *closed);
}

}  // namespace hutch::network
