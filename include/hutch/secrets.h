#pragma once

#include <chrono>
#include <string>
#include <vector>

namespace hutch::network {

// Everything about a secret but its value.
struct SecretInfo {
  // The name of an environment variable.
  std::string key;
  // The hosts that the value may be sent to, such as "api.example.com" or "*.example.com:8443".
  std::vector<std::string> hosts;
  std::chrono::system_clock::time_point updated;
};

// The secrets of a Home, from Home::secrets(). They are encrypted on disk, and no call returns a
// value. A scope is any name for a group of secrets, such as a user's. A sandbox uses secrets by
// naming them in Settings::secret_scope and Settings::secrets. Safe from many threads.
class Secrets {
 public:
  // Stores or rotates a secret, durably. If `hosts` is empty, an existing secret keeps its hosts.
  virtual SecretInfo set(const std::string& scope, const std::string& key, std::string value,
                         std::vector<std::string> hosts) = 0;

  // Throws kNotFound if the scope has no such key.
  virtual void remove(const std::string& scope, const std::string& key) = 0;

  virtual std::vector<SecretInfo> list(const std::string& scope) const = 0;

 protected:
  ~Secrets() = default;
};

}  // namespace hutch::network
