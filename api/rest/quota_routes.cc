#include <set>

#include "api/call.h"
#include "api/routes.h"
#include "base/fail.h"
#include "service/fleet/keys.h"
#include "service/fleet/quotas.h"

namespace hutch::api {

namespace {

constexpr int64_t kLargestCount = 1'000'000'000;
constexpr uint64_t kLargestSize = uint64_t{1} << 53;

void for_each_resource(const auto& visit) {
  for (size_t index = 0; index < kResourceNames.size(); ++index) {
    visit(static_cast<Resource>(index), kResourceNames.at(index));
  }
}

Json amounts_json(const Amounts& amounts) {
  Json::Object members;
  for_each_resource([&](Resource resource, std::string_view name) {
    Json value;
    if (const auto found = amounts.find(resource); found != amounts.end()) {
      value = resource == Resource::kMonthlySpending ? Json(found->second)
                                                     : Json(static_cast<int64_t>(found->second));
    }
    members.push_back({std::string(name), std::move(value)});
  });
  return members;
}

Json quota_json(const Call& call, const Tenant& tenant) {
  const QuotaReport report = call.fleet().quotas().report(tenant);
  return Json::Object{{"owner", tenant.name},
                      {"limits", amounts_json(report.limits)},
                      {"used", amounts_json(report.used)}};
}

double read_limit(const Input& input, Resource resource, std::string_view name) {
  switch (resource) {
    case Resource::kMemory:
    case Resource::kStoredBytes:
      return static_cast<double>(std::min(input.size(name).value_or(0), kLargestSize));
    case Resource::kMonthlySpending:
      return input.number(name, 0, kLargestCount).value_or(0);
    default:
      return static_cast<double>(input.integer(name, 0, kLargestCount).value_or(0));
  }
}

void list_quotas(Call& call) {
  std::set<Tenant> tenants{call.tenant()};
  if (call.tenant().is_administrator()) {
    std::ranges::copy(call.fleet().quotas().tenants(), std::inserter(tenants, tenants.end()));
    for (const KeyInfo& key : call.fleet().keys().list()) {
      tenants.insert(key.tenant);
    }
  }
  Json::Array quotas;
  for (const Tenant& tenant : tenants) {
    quotas.push_back(quota_json(call, tenant));
  }
  call.reply(Json::Object{{"quotas", std::move(quotas)}});
}

void get_quota(Call& call) {
  const Tenant tenant{call.parameter("owner")};
  if (!call.tenant().sees(tenant)) {
    fail(ErrorCode::kPermissionDenied, "only the administrator sees another tenant's quota");
  }
  call.reply(quota_json(call, tenant));
}

void set_quota(Call& call) {
  const Tenant tenant{call.parameter("owner")};
  const Input input = call.body({kResourceNames.begin(), kResourceNames.end()});
  std::map<Resource, std::optional<double>> limits;
  for_each_resource([&](Resource resource, std::string_view name) {
    if (input.has(name)) {
      limits[resource] =
          input.is_none(name) ? std::nullopt : std::optional(read_limit(input, resource, name));
    }
  });
  call.fleet().quotas().set(tenant, limits);
  call.reply(quota_json(call, tenant));
}

}  // namespace

Routes quota_routes() {
  return {
      {"GET", "/v1/quotas", list_quotas},
      {"GET", "/v1/quotas/{owner}", get_quota},
      {"PATCH", "/v1/quotas/{owner}", set_quota, Access::kAdministrator},
  };
}

}  // namespace hutch::api
