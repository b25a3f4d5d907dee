#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "base/file.h"
#include "http/tls.h"
#include "network/secrets/vault.h"

namespace hutch::network {

// The certificate authority that signs the gateway's certificates for secrets' hosts. Only guests
// with secrets trust it. It is made on first use and then kept on disk, because the programs of a
// paused guest go on trusting the root that they loaded. Safe from many threads.
class Authority {
 public:
  Authority(Vault& vault, Path file);
  ~Authority();

  // In PEM.
  std::string certificate();

  // The file holds the root and its key, sealed, once certificate() has been called.
  const Path& file() const { return file_; }
  SealedFile sealed_file() const;
  // The file's contents as they were when they last decrypted, for copying to another host that has
  // the same vault key.
  std::string sealed();

  // A TLS server context with a certificate for `host`, signed by this authority.
  http::TlsContext server_context_for(const std::string& host);

 private:
  struct State;

  State& load();

  Vault& vault_;
  const Path file_;
  // Guards `state_`, and comes before the Vault's lock.
  std::mutex mutex_;
  std::unique_ptr<State> state_;
};

}  // namespace hutch::network
