#include "api/mcp/query.h"

#include <algorithm>

#include "api/rest/network_json.h"
#include "api/rest/sandbox_json.h"
#include "base/text.h"

namespace hutch::api {
namespace {

// These have the names and values that a create's body gives them.
const FieldNames& plain_parameters() {
  static const FieldNames kNames{"name",     "cpus",        "memory",          "disk",   "image",
                                 "snapshot", "entrypoint",  "unplugged",       "spares", "user",
                                 "keepDays", "spendingCap", "idlePauseSeconds"};
  return kNames;
}

std::map<std::string, std::string> read_pairs(const Input& input, std::string_view name) {
  std::map<std::string, std::string> pairs;
  for (const std::string& text : input.texts(name)) {
    const size_t equals = text.find('=');
    if (equals == 0 || equals == std::string::npos) {
      input.refuse(name, "must be KEY=VALUE");
    }
    pairs[text.substr(0, equals)] = text.substr(equals + 1);
  }
  return pairs;
}

// NAME:/PATH, and then perhaps :ro or :rw.
MountRequest read_mount(const Input& input, std::string text) {
  const bool is_read_only = to_lower(text).ends_with(":ro");
  if (is_read_only || to_lower(text).ends_with(":rw")) {
    text.erase(text.rfind(':'));
  }
  const size_t colon = text.find(":/");
  if (colon == std::string::npos) {
    input.refuse("volume", "must be NAME:/PATH or NAME:/PATH:ro");
  }
  return {
      .volume = text.substr(0, colon), .path = text.substr(colon + 1), .read_only = is_read_only};
}

}  // namespace

McpQuery read_mcp_query(const http::Query& query) {
  FieldNames known{"tools", "env", "label", "volume", "network"};
  known.insert(known.end(), plain_parameters().begin(), plain_parameters().end());
  std::ranges::remove_copy(network_fields(), std::back_inserter(known), "mode");
  const Input input(query, known);

  http::Query plain;
  http::Query network;
  for (const auto& [name, value] : query) {
    if (name == "allow" || name == "deny" || name == "secrets") {
      // An empty list of rules must not leave the network open.
      if (split(value, ',').empty()) {
        input.refuse(name, "must not be empty");
      }
      for (const std::string_view item : split(value, ',')) {
        network.emplace_back(name, item);
      }
    } else if (name == "network" || std::ranges::count(network_fields(), name) != 0) {
      network.emplace_back(name == "network" ? "mode" : name, value);
    } else if (std::ranges::count(plain_parameters(), name) != 0) {
      plain.emplace_back(name, value);
    }
  }
  CreateRequest request = read_create_request({plain, plain_parameters()});
  request.environment = read_pairs(input, "env");
  request.labels = read_pairs(input, "label");
  for (const std::string& text : input.texts("volume")) {
    request.volumes.push_back(read_mount(input, text));
  }
  if (!network.empty() && !request.network) {
    input.refuse("unplugged", "cannot be given with settings for the network");
  }
  if (request.network) {
    input.choice("network", {"public", "allow-list", "none"});
    read_network({network, network_fields()}, *request.network);
    request.replaces_snapshot_network = input.has("network");
  }
  return {std::move(request), tool_set_named(input.text("tools").value_or("default"))};
}

}  // namespace hutch::api
