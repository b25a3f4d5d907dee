#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "hutch/network.h"
#include "network/policy/rule.h"

namespace hutch::network {

// Why something is not allowed. Empty if it is.
using Refusal = std::optional<std::string>;

// What the gateway would really dial.
struct Destination {
  Endpoint endpoint;
  bool is_this_host = false;
  // The address only stands in for a name that the upstream proxy will resolve.
  bool is_stand_in = false;
};

// One sandbox's mode and rules. Policy has no state and does no I/O: EgressFilter gives it the
// facts, such as which names an address has.
class Policy {
 public:
  // Throws kInvalidArgument, naming the rule.
  explicit Policy(const Settings& settings);

  // Whether the name may be looked up at all.
  Refusal judge_name(std::string_view name) const;

  // Whether a lookup may tell the guest of this address. The port is ignored.
  Refusal judge_answer(const Destination& destination) const;

  // `name` is one that the gateway itself resolved to the address, or empty.
  Refusal judge(const Destination& destination, std::string_view name) const;

  // Refuses a name from SNI or Host that a deny rule covers, whatever address it resolves to.
  Refusal judge_claim(std::string_view name, uint16_t port) const;

  // Whether judge() would let some name through to the destination.
  bool admits_some_name(const Destination& destination) const;

  // Whether an allow rule gives this endpoint by its address.
  bool lists(const Endpoint& endpoint) const;

  bool has_name_rules() const;

  // Whether the destination is a closed address, and a rule that the administrator granted opens
  // it. With no port, any port will do.
  bool is_granted(const Destination& destination, std::optional<uint16_t> port) const;

  const std::vector<Rule>& allow() const { return allow_; }
  const std::vector<Rule>& deny() const { return deny_; }

 private:
  Refusal judge_address(const Destination& destination, std::optional<uint16_t> port) const;

  Mode mode_;
  std::vector<Rule> allow_;
  std::vector<Rule> deny_;
  std::vector<Rule> granted_;
};

}  // namespace hutch::network
