#include "network/secrets/secret_store.h"

#include <algorithm>

#include "base/codec.h"
#include "base/fail.h"
#include "base/text.h"

namespace hutch::network {
namespace {

constexpr size_t kMaxSecretsPerScope = 1024;
constexpr std::string_view kExtension = ".secret";
constexpr std::string_view kScopePrefix = "scope-";

std::string purpose_of(const std::string& scope, const std::string& key) {
  return fmt::format("the secret {} of {}", key, quote(scope));
}

// A folder that cannot be read must not pass for an empty one.
std::vector<Path> list_if_present(const Path& folder) {
  return file_exists(folder) ? list_folder(folder) : std::vector<Path>();
}

std::string from_hex(std::string_view digits) {
  std::string bytes;
  for (; digits.size() >= 2; digits.remove_prefix(2)) {
    bytes += static_cast<char>(parse_integer<uint8_t>(digits.substr(0, 2), 16).value_or(0));
  }
  return bytes;
}

[[noreturn]] void fail_not_found(const std::string& key) {
  fail(ErrorCode::kNotFound,
       "there is no secret {0}. To store it: hutch secret set {0} --host HOST", key);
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
  if (!read_file_if_present(file) && keys(scope).size() >= kMaxSecretsPerScope) {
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
  const int result = ::unlink(file_of(scope, key).c_str());
  if (result < 0 && errno == ENOENT) {
    fail_not_found(key);
  }
  check(result, "delete the secret {}", key);
  sync_directory(folder_of(scope));
}

void SecretStore::require(const std::string& scope, const std::string& key) const {
  if (!find(scope, key)) {
    fail_not_found(key);
  }
}

std::vector<SecretInfo> SecretStore::list(const std::string& scope) const {
  std::vector<SecretInfo> infos;
  std::ranges::transform(all(scope), std::back_inserter(infos), &Secret::info);
  return infos;
}

std::vector<Secret> SecretStore::all(const std::string& scope) const {
  std::vector<Secret> secrets;
  for (const std::string& key : keys(scope)) {
    if (std::optional<Secret> secret = find(scope, key)) {
      secrets.push_back(std::move(*secret));
    }
  }
  return secrets;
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

std::vector<SealedFile> SecretStore::files() const {
  std::vector<SealedFile> files;
  for (const Path& folder : list_if_present(folder_)) {
    if (const std::string name = folder.filename(); name.starts_with(kScopePrefix)) {
      const std::string scope = from_hex(name.substr(kScopePrefix.size()));
      for (const std::string& key : keys(scope)) {
        files.push_back({file_of(scope, key), purpose_of(scope, key)});
      }
    }
  }
  return files;
}

std::string SecretStore::sealed(const std::string& scope, const std::string& key) const {
  return read_file_if_present(file_of(scope, key)).value_or("");
}

void SecretStore::set_sealed(const std::string& scope, const std::string& key,
                             std::string_view contents) {
  if (contents.empty()) {
    remove_file(file_of(scope, key));
  } else if (contents != sealed(scope, key)) {
    make_private_directories(folder_of(scope));
    replace_file(file_of(scope, key), contents, Durability::kCached);
  }
}

std::optional<Secret> SecretStore::find(const std::string& scope, const std::string& key) const {
  const Path file = file_of(scope, key);
  const std::optional<std::string> contents = read_file_if_present(file);
  if (!contents) {
    return std::nullopt;
  }
  const std::string plain = vault_.unseal(*contents, purpose_of(scope, key), file);
  Secret secret{{key}};
  Decoder decoder(to_bytes(plain));
  decoder(secret.value, secret.info.hosts);
  secret.info.updated += std::chrono::milliseconds(decoder.get<int64_t>());
  return secret;
}

std::vector<std::string> SecretStore::keys(const std::string& scope) const {
  std::vector<std::string> keys;
  for (const Path& path : list_if_present(folder_of(scope))) {
    if (path.extension() == kExtension) {
      keys.push_back(path.stem());
    }
  }
  std::ranges::sort(keys);
  return keys;
}

// In hexadecimal, so that no scope can be taken for a path.
Path SecretStore::folder_of(const std::string& scope) const {
  return folder_ / (std::string(kScopePrefix) + to_hex(to_bytes(scope)));
}

Path SecretStore::file_of(const std::string& scope, const std::string& key) const {
  check_secret_key(key);
  return folder_of(scope) / (key + std::string(kExtension));
}

}  // namespace hutch::network
