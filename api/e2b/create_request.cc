#include "api/e2b/create_request.h"

#include <algorithm>

#include "api/e2b/egress.h"
#include "api/e2b/sandboxes.h"
#include "api/rest/process_json.h"
#include "base/fail.h"

namespace hutch::api::e2b {
namespace {

void read_origin(const Input& input, const Template& origin, CreateRequest& request) {
  const TemplateSettings& settings = origin.settings;
  request.shape = read_size(input);
  request.shape.image = origin.image;
  if (origin.snapshot) {
    const Shape saved = origin.snapshot->shape.value_or(Shape());
    const bool is_resized = request.shape.over(saved) != saved;
    if (is_resized && settings.is_snapshot() && !settings.boots) {
      input.refuse("cpuCount", "and 'memoryMB' must be the snapshot's, since it has its memory");
    }
    request.snapshot = origin.snapshot->id;
    request.cold_boot = is_resized || settings.boots;
  }
  request.environment = read_environment(input, "envVars");
  request.environment.insert(settings.environment.begin(), settings.environment.end());
  request.labels.insert({kMarkerLabel, {kTemplateLabel, origin.name}});
  if (settings.user != kDefaultUser) {
    request.labels[kUserLabel] = settings.user;
  }
  if (!settings.working_folder.empty()) {
    request.labels[kFolderLabel] = settings.working_folder;
  }
}

void read_lifetime(const Input& input, CreateRequest& request) {
  const std::optional<Input> auto_resume = input.object("autoResume", any_fields());
  request.lease = read_timeout(input);
  request.policy = {.idle_pause = {},
                    .keep = read_retention(input),
                    .has_strict_lease = true,
                    .pauses_at_lease_end = input.flag("autoPause") == true,
                    .auto_wake = auto_resume && auto_resume->flag("enabled") == true,
                    .wake_lease = std::max(*request.lease, kDefaultTimeout)};
  if (input.flag("autoPauseMemory") == false) {
    request.labels[kBootAfterTimeoutLabel] = "true";
  }
}

// An unknown setting of the network may well restrict, so it is refused too.
void read_new_network(const Input& input, CreateRequest& request) {
  EgressRules rules;
  if (const std::optional<Input> network = input.object(
          "network", {"allowOut", "denyOut", "allowPublicTraffic", "maskRequestHost", "rules",
                      "egressProxy", "dnsServers", "httpsPorts", "exposeLocalhostPorts"})) {
    rules = read_egress(*network);
    if (network->flag("allowPublicTraffic") == false) {
      request.labels[kPrivatePortsLabel] = "true";
    }
    if (const std::optional<std::string> mask = network->text("maskRequestHost")) {
      if (std::ranges::any_of(*mask, [](char letter) { return letter <= ' ' || letter > '~'; })) {
        network->refuse("maskRequestHost", "must be a host's name");
      }
      request.labels[kHostMaskLabel] = *mask;
    }
  }
  request.replaces_snapshot_network = true;
  apply_egress(rules, input.flag("allow_internet_access") != false, request.network.emplace());
}

}  // namespace

// A lease has at least a second.
std::chrono::seconds read_timeout(const Input& input) {
  const int64_t seconds =
      input.integer("timeout", 0, kMaxWait.count()).value_or(kDefaultTimeout.count());
  return std::chrono::seconds(std::max<int64_t>(seconds, 1));
}

std::optional<std::chrono::days> read_retention(const Input& input) {
  constexpr const char* kName = "pausedRetentionSeconds";
  if (!input.has(kName)) {
    return std::nullopt;
  }
  const std::chrono::seconds retention(input.integer(kName, 1, kMaxWait.count()).value_or(0));
  if (retention != std::chrono::floor<std::chrono::days>(retention)) {
    input.refuse(kName, "must be whole days, as Hutch counts a retention: a multiple of 86400");
  }
  return std::chrono::floor<std::chrono::days>(retention);
}

CreateRequest read_create_request(const Input& input, const Template& origin) {
  if (input.has("iam")) {
    refuse_setting(input, "iam");
  }
  CreateRequest request{.labels = input.text_map("metadata")};
  for (const auto& [key, value] : request.labels) {
    if (key.starts_with(kLabelPrefix)) {
      input.refuse("metadata", fmt::format("cannot have a key that begins with {}", kLabelPrefix));
    }
  }
  for (const Input& mount : input.objects("volumeMounts", {"name", "path"})) {
    request.volumes.push_back({mount.required_text("name"), mount.required_text("path")});
  }
  read_origin(input, origin, request);
  read_lifetime(input, request);
  read_new_network(input, request);
  return request;
}

}  // namespace hutch::api::e2b
