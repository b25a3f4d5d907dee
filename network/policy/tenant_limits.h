#pragma once

#include <optional>
#include <string>
#include <vector>

#include "network/policy/policy.h"

namespace hutch::network {

// Keeps the closed addresses of the host's network closed to tenants, whatever their own settings
// say, except for those that the site opens.
class TenantLimits {
 public:
  // Throws kInvalidArgument for a range that would open nothing.
  explicit TenantLimits(const Site& site);

  // Whether these are the settings of a tenant's sandbox, and not of the administrator's.
  bool apply_to(const Settings& settings) const;

  // With no port, the question is whether any port could be open.
  Refusal judge(const Destination& destination, std::optional<uint16_t> port) const;

  // These two ask the kernel which addresses are the host's.
  Refusal judge(const Endpoint& endpoint) const;
  // Whether an allow rule asks for more than the site opens.
  Refusal judge(const Rule& rule) const;

 private:
  std::string administrator_;
  std::vector<Rule> open_;
};

}  // namespace hutch::network
