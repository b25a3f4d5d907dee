#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/file.h"

struct ssl_ctx_st;

namespace hutch::http {

// The settings that the TLS connections of one side share: TLS 1.2 or later, no renegotiation.
// Copies refer to the same settings, and any number of threads may use them.
class TlsContext {
 public:
  // A server with the certificate chain and private key in these PEM files.
  static TlsContext server(const Path& chain, const Path& key);
  // A server that shakes each hand with the certificate of the context that `choose` gives then.
  static TlsContext server(std::function<TlsContext()> choose);
  // A server whose certificates the caller supplies through native_handle().
  static TlsContext server();
  // A client that trusts the system's roots, and those in the PEM file `extra_roots`.
  static TlsContext client(const std::optional<Path>& extra_roots = std::nullopt);

  ssl_ctx_st* native_handle() const { return context_.get(); }

 private:
  explicit TlsContext(ssl_ctx_st* context);

  std::shared_ptr<ssl_ctx_st> context_;
};

// The file of this host's root certificates: $SSL_CERT_FILE, or where its distribution keeps them.
std::optional<Path> system_roots_file();

// Why the last OpenSSL call on this thread failed. Empties OpenSSL's queue of errors.
std::string take_tls_error();

}  // namespace hutch::http
