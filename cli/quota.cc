#include <algorithm>
#include <array>

#include "base/format.h"
#include "base/size.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/output.h"

namespace hutch::cli {

namespace {

enum class QuotaUnit { kCount, kBytes, kDollars };

struct QuotaField {
  const char* flag;
  const char* value_name;
  const char* json_name;
  const char* heading;
  QuotaUnit unit;
  const char* help;
};

constexpr auto kQuotaFields = std::to_array<QuotaField>({
    {"--sandboxes", "N", "sandboxes", "SANDBOXES", QuotaUnit::kCount, "Sandboxes, running or not"},
    {"--cpus", "N", "cpus", "CPUS", QuotaUnit::kCount, "The vCPUs of its running sandboxes"},
    {"--memory", "SIZE", "memory", "MEMORY", QuotaUnit::kBytes, "Their memory"},
    {"--storage", "SIZE", "storedBytes", "STORED", QuotaUnit::kBytes,
     "What its sandboxes, snapshots, volumes and images store"},
    {"--monthly-spending", "DOLLARS", "monthlySpending", "THIS MONTH", QuotaUnit::kDollars,
     "What it may spend in each calendar month"},
});

Json parse_quota(const std::string& text, QuotaUnit unit) {
  if (to_lower(text) == "none") {
    return "none";
  }
  if (unit == QuotaUnit::kBytes) {
    return text;
  }
  return parse_number(text.substr(unit == QuotaUnit::kDollars && text.starts_with('$') ? 1 : 0));
}

std::string format_quota(const Json& amount, QuotaUnit unit) {
  switch (unit) {
    case QuotaUnit::kBytes:
      return format_size(amount.integer());
    case QuotaUnit::kDollars:
      return fmt::format("${:.2f}", amount.number());
    default:
      return amount.dump();
  }
}

void print_quotas(const Json::Array& quotas) {
  std::vector<Row> rows{{"OWNER"}};
  std::ranges::transform(kQuotaFields, std::back_inserter(rows.front()), &QuotaField::heading);
  for (const Json& quota : quotas) {
    Row& row = rows.emplace_back(Row{quota["owner"].text()});
    for (const QuotaField& field : kQuotaFields) {
      const Json& limit = quota["limits"][field.json_name];
      row.push_back(format_quota(quota["used"][field.json_name], field.unit) +
                    (limit.is_null() ? "" : " of " + format_quota(limit, field.unit)));
    }
  }
  print_table(rows);
}

int set_quota(CommandLine& line) {
  Json limits = Json::Object();
  std::string owner;
  bool as_json = false;
  line.argument("OWNER", owner, "The tenant. A limit of `none` is removed");
  for (const QuotaField& field : kQuotaFields) {
    const auto set = [&](const std::string& text) {
      limits.set(field.json_name, parse_quota(text, field.unit));
    };
    line.option(field.flag, field.value_name, set, field.help);
  }
  line.flag("--json", as_json, "Print JSON");
  line.parse();
  if (limits.members().empty()) {
    line.refuse("give a limit, such as --sandboxes 10");
  }

  const Json quota = connect().request("PATCH", {{"v1", "quotas", owner}}, limits);
  if (as_json) {
    print_json(quota);
  } else {
    print_quotas({quota});
  }
  return 0;
}

int list_quotas(CommandLine& line) {
  std::optional<std::string> owner;
  bool as_json = false;
  line.optional_argument("OWNER", owner, "Only this tenant");
  line.flag("--json", as_json, "Print JSON");
  line.parse();

  client::Client service = connect();
  const Json quotas = owner ? Json(Json::Array{service.request("GET", {{"v1", "quotas", *owner}})})
                            : service.request("GET", {{"v1", "quotas"}})["quotas"];
  if (as_json) {
    print_json(quotas);
  } else {
    print_quotas(quotas.items());
  }
  return 0;
}

constexpr auto kQuotaCommands = std::to_array<Subcommand>({
    {"set", "Change a tenant's limits", set_quota},
    {"list", "List what each tenant uses, and its limits", list_quotas},
});

}  // namespace

int quota(CommandLine& line) {
  return dispatch(line, kQuotaCommands);
}

}  // namespace hutch::cli
