#pragma once

#include <chrono>
#include <string>
#include <vector>

namespace hutch::network {

// All that may be told of a secret.
struct SecretInfo {
  // The name of an environment variable.
  std::string key;
  // Rules by name, such as "api.example.com" or "*.example.com:8443".
  std::vector<std::string> hosts;
  std::chrono::system_clock::time_point updated;
};

// A Home's secrets, encrypted on disk. A sandbox names them by Settings::secret_scope and
// Settings::secrets. No call returns a value. Safe from many threads.
class Secrets {
 public:
  // Stores or rotates a secret, durably. With no hosts, an existing secret keeps its own.
  virtual SecretInfo set(const std::string& scope, const std::string& key, std::string value,
                         std::vector<std::string> hosts) = 0;

  // Throws kNotFound if the scope has no such key.
  virtual void remove(const std::string& scope, const std::string& key) = 0;

  virtual std::vector<SecretInfo> list(const std::string& scope) const = 0;

 protected:
  ~Secrets() = default;
};

}  // namespace hutch::network
