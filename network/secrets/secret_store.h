#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/file.h"
#include "hutch/network.h"
#include "network/secrets/secret.h"
#include "network/secrets/vault.h"

namespace hutch::network {

// Secrets by scope and key, each in a sealed file. Nothing is cached, so a change holds at once in
// every process. Safe from many threads.
class SecretStore final : public Secrets {
 public:
  SecretStore(Vault& vault, Path folder) : vault_(vault), folder_(std::move(folder)) {}

  SecretInfo set(const std::string& scope, const std::string& key, std::string value,
                 std::vector<std::string> hosts) override;
  void remove(const std::string& scope, const std::string& key) override;
  std::vector<SecretInfo> list(const std::string& scope) const override;

  // Throws if the secret is missing or damaged.
  void require(const std::string& scope, const std::string& key) const;

  // With their values, for keeping those out of a record.
  std::vector<Secret> all(const std::string& scope) const;

  // Those of a sandbox's secrets that may be sent to this host.
  std::vector<Secret> find_for(const Settings& settings, const std::string& host,
                               uint16_t port) const;

  // The secrets' files, in every scope.
  std::vector<SealedFile> files() const;

  // For copying a secret's file to another store that has the same vault key. Empty contents stand
  // for a missing secret.
  std::string sealed(const std::string& scope, const std::string& key) const;
  void set_sealed(const std::string& scope, const std::string& key, std::string_view contents);

 private:
  std::optional<Secret> find(const std::string& scope, const std::string& key) const;
  std::vector<std::string> keys(const std::string& scope) const;
  Path folder_of(const std::string& scope) const;
  Path file_of(const std::string& scope, const std::string& key) const;

  Vault& vault_;
  const Path folder_;
};

}  // namespace hutch::network
