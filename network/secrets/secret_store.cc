#include "network/secrets/secret_store.h"

#include <algorithm>

#include "base/codec.h"
#include "base/fail.h"
#include "base/text.h"

namespace hutch::network {
namespace {

constexpr size_t kMaxSecretsPerScope = 1024;
constexpr std::string_view kExtension = ".secret";

std::string purpose_of(const std::string& scope, const std::string& key) {
  return fmt::format("the secret {} of {}", key, quote(scope));
}

}  // namespace

SecretInfo SecretStore::set(const std::string& scope, const std::string& key, std::string value,
                            std::vector<std::string> hosts) {
  const Path file = file_of(scope, key);
  if (hosts.empty()) {
    hosts = find(scope, key).value_or(Secret{}).info.hosts;
  }
  const auto now = std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now());
  const Secret secret{{key, std::move(hosts), now}, std::move(value)};
  check_secret(secret);
  if (!std::filesystem::exists(file) && keys(scope).size() >= kMaxSecretsPerScope) {
    fail(ErrorCode::kLimitExceeded, "there are {} secrets already, which is the limit",
         kMaxSecretsPerScope);
  }
  const std::string sealed =
      vault_.seal(encode(secret.value, secret.info.hosts, int64_t{now.time_since_epoch().count()}),
                  purpose_of(scope, key));
  make_private_directories(file.parent_path());
  replace_file(file, sealed, Durability::kSynced);
  sync_directory(folder_);
  sync_directory(folder_.parent_path());
  return secret.info;
}

void SecretStore::remove(const std::string& scope, const std::string& key) {
  require(scope, key);
  check(::unlink(file_of(scope, key).c_str()), "delete the secret {}", key);
  sync_directory(folder_of(scope));
}

void SecretStore::require(const std::string& scope, const std::string& key) const {
  if (!std::filesystem::exists(file_of(scope, key))) {
    fail(ErrorCode::kNotFound,
         "there is no secret {0}. To store it: hutch secret set {0} --host HOST", key);
  }
}

std::vector<SecretInfo> SecretStore::list(const std::string& scope) const {
  std::vector<SecretInfo> infos;
  for (const std::string& key : keys(scope)) {
    if (std::optional<Secret> secret = find(scope, key)) {
      infos.push_back(std::move(secret->info));
    }
  }
  return infos;
}

std::vector<Secret> SecretStore::find_for(const Settings& settings, const std::string& host,
                                          uint16_t port) const {
  std::vector<Secret> secrets;
  for (const std::string& key : settings.secrets) {
    std::optional<Secret> secret = find(settings.secret_scope, key);
    if (secret && secret->is_for(host, port)) {
      secrets.push_back(std::move(*secret));
    }
  }
  return secrets;
}

std::string SecretStore::sealed(const std::string& scope, const std::string& key) const {
  try {
    return read_file(file_of(scope, key));
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kFileNotFound) {
      return "";
    }
    throw;
  }
}

void SecretStore::set_sealed(const std::string& scope, const std::string& key,
                             std::string_view contents) {
  if (contents.empty()) {
    std::filesystem::remove(file_of(scope, key));
  } else if (contents != sealed(scope, key)) {
    make_private_directories(folder_of(scope));
    replace_file(file_of(scope, key), contents, Durability::kCached);
  }
}

std::optional<Secret> SecretStore::find(const std::string& scope, const std::string& key) const {
  const std::string contents = sealed(scope, key);
  if (contents.empty()) {
    return std::nullopt;
  }
  const std::string plain = vault_.unseal(contents, purpose_of(scope, key));
  Secret secret{{key}};
  Decoder decoder(to_bytes(plain));
  decoder(secret.value, secret.info.hosts);
  secret.info.updated += std::chrono::milliseconds(decoder.get<int64_t>());
  return secret;
}

std::vector<std::string> SecretStore::keys(const std::string& scope) const {
  std::vector<std::string> keys;
  std::error_code missing;
  for (const auto& entry : std::filesystem::directory_iterator(folder_of(scope), missing)) {
    if (entry.path().extension() == kExtension) {
      keys.push_back(entry.path().stem());
    }
  }
  std::ranges::sort(keys);
  return keys;
}

// In hexadecimal, so that no scope can be taken for a path.
Path SecretStore::folder_of(const std::string& scope) const {
  return folder_ / ("scope-" + to_hex(to_bytes(scope)));
}

Path SecretStore::file_of(const std::string& scope, const std::string& key) const {
  check_secret_key(key);
  return folder_of(scope) / (key + std::string(kExtension));
}

}  // namespace hutch::network
