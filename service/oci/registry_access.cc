#include "service/oci/registry_access.h"

#include <unistd.h>

#include <cstdlib>
#include <set>

#include "base/child.h"
#include "base/fail.h"
#include "base/text.h"
#include "http/json.h"
#include "sandbox/image_name.h"

namespace hutch::oci {
namespace {

using http::Json;

// What Docker's files and helpers call Docker Hub.
constexpr const char* kHubServer = "https://index.docker.io/v1/";

Path docker_folder() {
  const char* const given = std::getenv("DOCKER_CONFIG");
  const char* const home = std::getenv("HOME");
  return given != nullptr && *given != '\0' ? given
                                            : Path(home != nullptr ? home : "/") / ".docker";
}

bool is_readable(const Path& path) {
  return ::access(path.c_str(), R_OK) == 0;
}

std::vector<Path> files_in(const Path& folder) {
  return is_readable(folder) ? list_folder(folder) : std::vector<Path>();
}

std::vector<Path> certificate_folders() {
  return {"/etc/docker/certs.d", docker_folder() / "certs.d"};
}

// The parser's message is left out, since it may show a password.
Json read_docker_config() {
  const Path file = docker_folder() / "config.json";
  const std::string text = is_readable(file) ? read_file(file) : "";
  try {
    return trim(text).empty() ? Json() : Json::parse(text);
  } catch (const Error&) {
    fail(ErrorCode::kInvalidArgument, "{} is not valid JSON", file.native());
  }
}

Json::Object members_of(const Json& object) {
  return object.is<Json::Object>() ? object.members() : Json::Object();
}

std::string text_or_empty(const Json& value) {
  return value.is<std::string>() ? value.text() : "";
}

// A key of config.json may be a URL.
std::string registry_of(std::string_view key) {
  if (const size_t scheme_end = key.find("://"); scheme_end != key.npos) {
    key.remove_prefix(scheme_end + 3);
  }
  const std::string host = to_lower(key.substr(0, key.find('/')));
  return host == "index.docker.io" ? std::string(kDockerHub) : host;
}

Json entry_for(const Json& table, const std::string& registry) {
  for (const auto& [key, entry] : members_of(table)) {
    if (registry_of(key) == registry) {
      return entry;
    }
  }
  return {};
}

// A helper that has nothing for the server fails, and one that is not installed has nothing.
Json ask_helper(const std::string& helper, const std::string& registry) try {
  const Fd question = make_memory_file(registry == kDockerHub ? kHubServer : registry);
  check(::lseek(question.get(), 0, SEEK_SET), "rewind a file");
  const Fd answer = make_memory_file("");
  Child child({.arguments = {"docker-credential-" + helper, "get"},
               .fds = {question.get(), answer.get(), STDERR_FILENO}});
  return child.wait() == 0 ? Json::parse(read_file(fmt::format("/proc/self/fd/{}", answer.get())))
                           : Json();
} catch (const Error&) {
  return {};
}

RegistryAccess login_for(const Json& config, const std::string& registry) {
  std::string helper = text_or_empty(entry_for(config["credHelpers"], registry));
  helper = helper.empty() ? text_or_empty(config["credsStore"]) : helper;
  if (const Json stored = helper.empty() ? Json() : ask_helper(helper, registry);
      !stored.is_null()) {
    return {text_or_empty(stored["Username"]), text_or_empty(stored["Secret"])};
  }
  const Json entry = entry_for(config["auths"], registry);
  if (const std::string token = text_or_empty(entry["identitytoken"]); !token.empty()) {
    return {std::string(kIdentityTokenUser), token};
  }
  const std::string pair = http::from_base64(trim(text_or_empty(entry["auth"])));
  if (const size_t colon = pair.find(':'); colon != pair.npos) {
    return {pair.substr(0, colon), pair.substr(colon + 1)};
  }
  return {text_or_empty(entry["username"]), text_or_empty(entry["password"])};
}

}  // namespace

RegistryAccess docker_settings_for(const std::string& registry) {
  RegistryAccess access = login_for(read_docker_config(), registry);
  for (const Path& folder : certificate_folders()) {
    for (const Path& file : files_in(folder / registry)) {
      access.ca_roots +=
          file.extension() == ".crt" && is_readable(file) ? read_file(file) + "\n" : "";
    }
  }
  return access;
}

std::vector<std::string> registries_known_to_docker() {
  const Json config = read_docker_config();
  std::set<std::string> registries;
  for (const char* table : {"auths", "credHelpers"}) {
    for (const auto& [key, entry] : members_of(config[table])) {
      registries.insert(registry_of(key));
    }
  }
  for (const Path& folder : certificate_folders()) {
    for (const Path& each : files_in(folder)) {
      registries.insert(each.filename());
    }
  }
  return {registries.begin(), registries.end()};
}

}  // namespace hutch::oci
