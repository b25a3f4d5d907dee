#include "network/changes.h"

#include <algorithm>

#include "base/fail.h"
#include "network/hub.h"
#include "network/policy/closed_ranges.h"
#include "network/tunnel/tunnel.h"

namespace hutch::network {
namespace {

bool has(const std::vector<std::string>& texts, const std::string& text) {
  return std::ranges::find(texts, text) != texts.end();
}

bool is_for_tunnel(const Profile& profile, const Rule& rule) {
  return profile.tunnel() && rule.prefix() && profile.tunnel()->carries_some_of(*rule.prefix());
}

std::optional<Prefix> closed_range_of(const Rule& rule) {
  const auto closed = rule.prefix() ? find_closed_range(*rule.prefix()) : std::nullopt;
  return closed ? std::optional(closed->prefix) : std::nullopt;
}

bool allows_more(const Policy& present, const Policy& wanted, Mode wanted_mode) {
  return std::ranges::any_of(present.allow(), [&](const Rule& rule) {
    const std::optional<Prefix> closed = closed_range_of(rule);
    return (closed || wanted_mode != Mode::kPublic) &&
           std::ranges::none_of(wanted.allow(), [&](const Rule& wider) {
             return wider.covers(rule) && closed_range_of(wider) == closed;
           });
  });
}

bool denies_less(const Policy& present, const Policy& wanted) {
  return std::ranges::any_of(wanted.deny(), [&](const Rule& rule) {
    return std::ranges::none_of(present.deny(),
                                [&](const Rule& wider) { return wider.covers(rule); });
  });
}

}  // namespace

void check_tenants_change(const Hub& hub, const Profile& after, const Settings& before) {
  const Settings& settings = after.settings();
  if (!hub.tenant_limits().apply_to(settings)) {
    return;
  }
  for (size_t index = 0; index < settings.allow.size(); ++index) {
    const std::string& text = settings.allow[index];
    const Rule& rule = after.policy().allow()[index];
    if (has(before.allow, text) || has(settings.granted.rules, text) ||
        is_for_tunnel(after, rule)) {
      continue;
    }
    if (const Refusal refusal = hub.tenant_limits().judge(rule)) {
      fail(ErrorCode::kPermissionDenied, "allow[{}]: {}", index, *refusal);
    }
  }
  if (after.tunnel() && !settings.granted.tunnel && settings.wireguard != before.wireguard) {
    check_tenants_tunnel(hub.tenant_limits(), *after.tunnel());
  }
}

std::vector<std::string> grantable_rules(const Settings& settings) {
  const Profile profile(settings);
  std::vector<std::string> texts;
  for (size_t index = 0; index < settings.allow.size(); ++index) {
    const Rule& rule = profile.policy().allow()[index];
    if (rule.prefix() && !is_for_tunnel(profile, rule)) {
      texts.push_back(settings.allow[index]);
    }
  }
  return texts;
}

void drop_unused_grants(Settings& settings) {
  std::erase_if(settings.granted.rules, [&](const std::string& rule) {
    return std::ranges::count(settings.allow, rule) == 0;
  });
}

std::optional<std::string_view> find_looser_field(const Settings& present, const Settings& wanted) {
  const Policy present_policy(present);
  const Policy wanted_policy(wanted);
  const auto is_wanted = [&](const std::string& key) { return has(wanted.secrets, key); };
  if (present.mode == Mode::kNone) {
    return std::nullopt;
  }
  if (present.mode != wanted.mode && wanted.mode != Mode::kPublic) {
    return "mode";
  }
  if (allows_more(present_policy, wanted_policy, wanted.mode)) {
    return "allow";
  }
  if (denies_less(present_policy, wanted_policy)) {
    return "deny";
  }
  if (!std::ranges::all_of(present.secrets, is_wanted)) {
    return "secrets";
  }
  if (present.max_connections > wanted.max_connections) {
    return "maxConnections";
  }
  if (wanted.bytes_per_second != 0 &&
      (present.bytes_per_second == 0 || present.bytes_per_second > wanted.bytes_per_second)) {
    return "bytesPerSecond";
  }
  if (present.wireguard != wanted.wireguard) {
    return "wireguard";
  }
  return std::nullopt;
}

}  // namespace hutch::network
