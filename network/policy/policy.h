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
};

// What a sandbox may reach. It only judges: EgressFilter gathers the facts.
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

  // Whether a deny rule covers the name, wherever it leads.
  Refusal judge_claim(std::string_view name, uint16_t port) const;

  // Whether judge() would let some name through to the destination.
  bool admits_some_name(const Destination& destination) const;

  // Whether an allow rule gives this endpoint by its address.
  bool lists(const Endpoint& endpoint) const;

  bool has_name_rules() const;

  // Whether a rule of the administrator's opens this closed address. With no port, any will do.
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
