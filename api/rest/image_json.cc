#include "api/rest/image_json.h"

#include "api/format.h"
#include "api/rest/network_json.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "sandbox/image_name.h"

namespace hutch::api {
namespace {

FieldNames with_access_fields(FieldNames names) {
  names.insert(names.end(), {"username", "password", "caRoots", "plainHttp"});
  return names;
}

oci::RegistryAccess read_access(const Input& input) {
  if (input.has("username") != input.has("password")) {
    input.refuse("username", "and 'password' go together");
  }
  return {.username = input.text("username").value_or(""),
          .password = input.text("password").value_or(""),
          .ca_roots = input.text("caRoots").value_or(""),
          .plain_http = input.flag("plainHttp").value_or(false)};
}

}  // namespace

oci::PullRequest read_pull_request(Json body) {
  const Input input(std::move(body), with_access_fields({"reference", "ifMissing"}));
  oci::PullRequest request{.reference = input.required_text("reference"),
                           .only_if_missing = input.flag("ifMissing").value_or(false)};
  const std::string registry = parse_reference(request.reference).registry;
  if (oci::RegistryAccess access = read_access(input); access != oci::RegistryAccess()) {
    request.registries[registry] = std::move(access);
  }
  return request;
}

BuildRequest read_build_request(Json options) {
  const Input input(std::move(options), {"tag", "dockerfile", "buildArgs", "target", "noCache",
                                         "cpus", "memory", "network", "registries"});
  BuildRequest request{
      .tag = input.required_text("tag"),
      .dockerfile = input.required_text("dockerfile"),
      .arguments = input.text_map("buildArgs"),
      .target = input.text("target"),
      .uses_cache = !input.flag("noCache").value_or(false),
      .shape = {.cpus = input.integer("cpus", 1, kMaxCpus), .memory = input.size("memory")}};
  if (const std::optional<Input> network = input.object("network", network_fields())) {
    for (const char* field : {"secrets", "caRoots"}) {
      if (network->has(field)) {
        network->refuse(field, "cannot reach a build's steps, which see only their own image");
      }
    }
    read_network(*network, request.network);
  }
  for (const Input& each : input.objects("registries", with_access_fields({"registry"}))) {
    request.registries[to_lower(each.required_text("registry"))] = read_access(each);
  }
  return request;
}

Json image_json(const std::string& name, const std::optional<ImageRecord>& record) {
  if (!record) {
    return Json::Object{{"name", name},    {"origin", "file"},  {"digest", nullptr},
                        {"size", nullptr}, {"layers", nullptr}, {"createdAt", nullptr}};
  }
  const Manifest files{.image = record->image, .image_layers = record->image_layers};
  return Json::Object{
      {"name", name},
      {"origin", record->origin},
      {"digest", text_or_null(record->digest)},
      {"size", files.image_bytes()},
      {"layers", record->layers.size()},
      {"createdAt", format_time(Time(std::chrono::milliseconds(record->created_ms)))}};
}

}  // namespace hutch::api
