#include "api/rest/network_json.h"

#include <algorithm>

#include "api/format.h"
#include "base/text.h"
#include "base/timestamp.h"

namespace hutch::api {

namespace {

// In the order of network::Mode.
const FieldNames& mode_names() {
  static const FieldNames kNames{"public", "allow-list", "none"};
  return kNames;
}

}  // namespace

const FieldNames& network_fields() {
  static const FieldNames kFields{
      "mode",           "allow",          "deny",    "secrets",
      "maxConnections", "bytesPerSecond", "caRoots", "wireguard",
  };
  return kFields;
}

void read_network(const Input& input, network::Settings& settings) {
  if (const auto mode = input.choice("mode", mode_names())) {
    const auto index = std::ranges::find(mode_names(), *mode) - mode_names().begin();
    settings.mode = static_cast<network::Mode>(index);
  } else if (input.has("allow")) {
    settings.mode = network::Mode::kAllowList;
  }
  const auto read_list = [&](std::string_view name, std::vector<std::string>& list) {
    if (input.has(name)) {
      list = input.texts(name);
    }
  };
  read_list("allow", settings.allow);
  read_list("deny", settings.deny);
  read_list("secrets", settings.secrets);
  settings.max_connections =
      static_cast<uint32_t>(input.integer("maxConnections", 1, network::kMaxConnections)
                                .value_or(settings.max_connections));
  settings.bytes_per_second = input.size("bytesPerSecond").value_or(settings.bytes_per_second);
  settings.ca_roots = input.text("caRoots").value_or(settings.ca_roots);
  settings.wireguard = input.text("wireguard").value_or(settings.wireguard);
}

Json network_json(const NetworkStatus& status) {
  const network::Settings& settings = status.settings;
  return Json::Object{
      {"mode", mode_names().at(static_cast<size_t>(settings.mode))},
      {"allow", settings.allow},
      {"deny", settings.deny},
      {"secrets", settings.secrets},
      {"maxConnections", settings.max_connections},
      {"bytesPerSecond", settings.bytes_per_second},
      {"caRoots", settings.ca_roots},
      {"hasWireguard", !trim(settings.wireguard).empty()},
      {"bytesSent", status.traffic.bytes_sent},
      {"bytesReceived", status.traffic.bytes_received},
  };
}

Json denial_json(const network::Denial& denial) {
  return Json::Object{
      {"protocol", denial.protocol},
      {"name", text_or_null(denial.name)},
      {"address", text_or_null(denial.address)},
      {"port", denial.port == 0 ? Json() : Json(denial.port)},
      {"reason", denial.reason},
      {"count", denial.count},
      {"lastAt", format_time(denial.time)},
  };
}

}  // namespace hutch::api
