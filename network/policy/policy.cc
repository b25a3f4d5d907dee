#include "network/policy/policy.h"

#include <algorithm>

#include "base/fail.h"
#include "network/policy/closed_ranges.h"

namespace hutch::network {
namespace {

constexpr const char* kNetworkIsOff = "the sandbox's network mode is none";
constexpr const char* kNotListed = "it is not on the allow-list";

std::vector<Rule> parse_rules(std::string_view field, const std::vector<std::string>& texts) {
  if (texts.size() > kMaxRules) {
    fail(ErrorCode::kLimitExceeded, "{} has {} rules, and the limit is {}", field, texts.size(),
         kMaxRules);
  }
  std::vector<Rule> rules;
  for (const std::string& text : texts) {
    try {
      rules.emplace_back(text);
    } catch (const Error& error) {
      fail(error.code(), "{}[{}]: {}", field, rules.size(), error.what());
    }
  }
  return rules;
}

Refusal find_denial(const std::vector<Rule>& deny, const auto& matches) {
  const auto rule = std::ranges::find_if(deny, matches);
  if (rule == deny.end()) {
    return std::nullopt;
  }
  return fmt::format("it matches the deny rule {}", rule->text());
}

}  // namespace

Policy::Policy(const Settings& settings)
    : mode_(settings.mode),
      allow_(parse_rules("allow", settings.allow)),
      deny_(parse_rules("deny", settings.deny)),
      granted_(parse_rules("allow", settings.granted.rules)) {}

Refusal Policy::judge_name(std::string_view name) const {
  if (mode_ == Mode::kNone) {
    return kNetworkIsOff;
  }
  const auto matches = [&](const Rule& rule) { return rule.matches_name(name); };
  const auto denies = [&](const Rule& rule) { return matches(rule) && rule.matches_every_port(); };
  if (Refusal refusal = find_denial(deny_, denies)) {
    return refusal;
  }
  if (mode_ == Mode::kAllowList && std::ranges::none_of(allow_, matches)) {
    return kNotListed;
  }
  return std::nullopt;
}

Refusal Policy::judge_answer(const Destination& destination) const {
  return judge_address(destination, std::nullopt);
}

Refusal Policy::judge(const Destination& destination, std::string_view name) const {
  const uint16_t port = destination.endpoint.port;
  if (Refusal refusal = judge_address(destination, port)) {
    return refusal;
  }
  if (Refusal refusal = judge_claim(name, port)) {
    return refusal;
  }
  const Address address = final_address(destination.endpoint.address);
  const auto allows = [&](const Rule& rule) {
    return rule.matches_port(port) && (rule.matches_address(address) || rule.matches_name(name));
  };
  if (mode_ == Mode::kAllowList && std::ranges::none_of(allow_, allows)) {
    return kNotListed;
  }
  return std::nullopt;
}

Refusal Policy::judge_claim(std::string_view name, uint16_t port) const {
  return find_denial(
      deny_, [&](const Rule& rule) { return rule.matches_name(name) && rule.matches_port(port); });
}

// With no port, the question is whether any port could be open.
Refusal Policy::judge_address(const Destination& destination, std::optional<uint16_t> port) const {
  if (mode_ == Mode::kNone) {
    return kNetworkIsOff;
  }
  const Address address = final_address(destination.endpoint.address);
  const auto denies = [&](const Rule& rule) {
    return rule.matches_address(address) &&
           (port ? rule.matches_port(*port) : rule.matches_every_port());
  };
  if (Refusal refusal = find_denial(deny_, denies)) {
    return refusal;
  }

  const std::optional<ClosedAddress> closed =
      find_closed_address(destination.endpoint.address, destination.is_this_host);
  if (closed && !destination.is_stand_in && !closed->is_opened_by(allow_, port)) {
    return fmt::format("{} is {}, which stays closed until an allow rule gives that address",
                       address.text(), closed->range.description);
  }
  return std::nullopt;
}

bool Policy::is_granted(const Destination& destination, std::optional<uint16_t> port) const {
  const std::optional<ClosedAddress> closed =
      find_closed_address(destination.endpoint.address, destination.is_this_host);
  return closed && closed->is_opened_by(granted_, port);
}

bool Policy::admits_some_name(const Destination& destination) const {
  const uint16_t port = destination.endpoint.port;
  if (judge_address(destination, port)) {
    return false;
  }
  return mode_ == Mode::kPublic || std::ranges::any_of(allow_, [&](const Rule& rule) {
           return rule.is_by_name() && rule.matches_port(port);
         });
}

bool Policy::lists(const Endpoint& endpoint) const {
  return std::ranges::any_of(allow_, [&](const Rule& rule) {
    return rule.prefix() && rule.matches_address(endpoint.address) &&
           rule.matches_port(endpoint.port);
  });
}

bool Policy::has_name_rules() const {
  return std::ranges::any_of(allow_, &Rule::is_by_name) ||
         std::ranges::any_of(deny_, &Rule::is_by_name);
}

}  // namespace hutch::network
