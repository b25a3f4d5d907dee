#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "base/file.h"
#include "http/tls.h"
#include "network/secrets/vault.h"

namespace hutch::network {

// The certificate authority with which the gateway speaks for a secret's hosts. Only guests with
// secrets trust it. It is made on first use and kept, because a paused guest's programs go on
// trusting the one that they loaded. Safe from many threads.
class Authority {
 public:
  Authority(Vault& vault, Path file);
  ~Authority();

  // In PEM.
  std::string certificate();

  // It holds the key, sealed, once certificate() has been called.
  const Path& file() const { return file_; }
  SealedFile sealed_file() const;
  // What the file held when it was found to be whole, for another host that has the same key.
  std::string sealed();

  // A TLS server with a certificate for this host.
  http::TlsContext impersonate(const std::string& host);

 private:
  struct State;

  State& load();

  Vault& vault_;
  const Path file_;
  std::mutex mutex_;
  std::unique_ptr<State> state_;
};

}  // namespace hutch::network
