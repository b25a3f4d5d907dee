#include "api/e2b/egress.h"

#include <algorithm>

#include "base/fail.h"
#include "base/text.h"
#include "network/address.h"

namespace hutch::api::e2b {
namespace {

using network::Prefix;

constexpr const char* kAllTraffic = "0.0.0.0/0";

// Nothing for a host's name.
std::optional<Prefix> range_of(std::string_view rule) {
  const std::optional<Prefix> range = Prefix::parse(trim(rule));
  return range ? std::optional(Prefix{range->address.truncated(range->length), range->length})
               : std::nullopt;
}

bool has_all_traffic(const std::vector<std::string>& rules) {
  return std::ranges::any_of(
      rules, [](const auto& rule) { return range_of(rule) == range_of(kAllTraffic); });
}

Prefix upper_half_of(const Prefix& range) {
  std::string bytes(to_string_view(range.address.bytes()));
  char& byte = bytes.at(range.length / 8);
  byte = static_cast<char>(byte | (0x80 >> (range.length % 8)));
  return {network::Address(to_bytes(bytes)), static_cast<uint8_t>(range.length + 1)};
}

// Halves each denied range until no part holds one that is allowed.
std::vector<std::string> denied_without(std::vector<Prefix> denied,
                                        const std::vector<Prefix>& allowed) {
  std::vector<std::string> rules;
  std::ranges::reverse(denied);
  while (!denied.empty() && rules.size() <= network::kMaxRules) {
    const Prefix range = denied.back();
    denied.pop_back();
    if (std::ranges::any_of(allowed, [&](const Prefix& each) { return each.contains(range); })) {
      continue;
    }
    if (std::ranges::any_of(allowed, [&](const Prefix& each) { return range.contains(each); })) {
      const Prefix upper = upper_half_of(range);
      denied.insert(denied.end(), {upper, {range.address, upper.length}});
    } else {
      rules.push_back(range.text());
    }
  }
  return rules;
}

bool is_set(const Json& value) {
  return value.is<Json::Array>()    ? !value.items().empty()
         : value.is<Json::Object>() ? !value.members().empty()
                                    : !value.is_null();
}

}  // namespace

void refuse_setting(const Input& input, std::string_view name) {
  input.refuse(name, "is a setting that Hutch cannot honour");
}

EgressRules read_egress(const Input& network) {
  for (const char* name : {"rules", "egressProxy", "dnsServers", "httpsPorts"}) {
    if (is_set(network.raw(name))) {
      refuse_setting(network, name);
    }
  }
  if (network.flag("exposeLocalhostPorts") == false) {
    refuse_setting(network, "exposeLocalhostPorts");
  }
  EgressRules rules{network.texts("allowOut"), network.texts("denyOut")};
  if (std::max(rules.allow.size(), rules.deny.size()) > network::kMaxRules) {
    network.refuse("allowOut",
                   fmt::format("and 'denyOut' can each have {} rules", network::kMaxRules));
  }
  return rules;
}

void apply_egress(const EgressRules& rules, bool allows_internet, network::Settings& settings) {
  std::vector<Prefix> denied;
  for (const std::string& rule : rules.deny) {
    const std::optional<Prefix> range = range_of(rule);
    if (!range) {
      fail(ErrorCode::kInvalidArgument, "'denyOut' takes addresses and ranges, and not {}",
           quote(rule.substr(0, 100)));
    }
    denied.push_back(*range);
  }
  const bool denies_all = !allows_internet || has_all_traffic(rules.deny);
  std::vector<Prefix> allowed;
  settings.allow.clear();
  for (const std::string& rule : rules.allow) {
    const std::optional<Prefix> range = range_of(rule);
    if (!range && !denies_all) {
      fail(ErrorCode::kInvalidArgument,
           "'allowOut' has the name {}, which restricts nothing unless 'denyOut' has {}",
           quote(rule.substr(0, 100)), kAllTraffic);
    }
    if (range) {
      allowed.push_back(*range);
    }
    settings.allow.push_back(range ? range->text() : rule);
  }
  using enum network::Mode;
  settings.mode = !denies_all ? kPublic : settings.allow.empty() ? kNone : kAllowList;
  settings.deny = denies_all ? std::vector<std::string>() : denied_without(denied, allowed);
}

EgressRules egress_of(const network::Settings& settings) {
  EgressRules rules{settings.allow, settings.deny};
  if (settings.mode != network::Mode::kPublic) {
    rules.deny.emplace_back(kAllTraffic);
  }
  return rules;
}

}  // namespace hutch::api::e2b
