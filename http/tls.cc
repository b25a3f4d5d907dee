#include "http/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <system_error>

#include "base/fail.h"

namespace hutch::http {

std::string take_tls_error() {
  const unsigned long error = ERR_get_error();
  ERR_clear_error();
  if (ERR_SYSTEM_ERROR(error)) {
    return std::generic_category().message(ERR_GET_REASON(error));
  }
  const char* reason = ERR_reason_error_string(error);
  return reason != nullptr ? reason : "the connection was closed";
}

std::optional<Path> system_roots_file() {
  if (const char* const chosen = std::getenv(X509_get_default_cert_file_env())) {
    return chosen;
  }
  // A statically linked Hutch has the default path of the distribution that built it, so try other
  // distributions' paths too.
  for (const char* file :
       {X509_get_default_cert_file(), "/etc/ssl/certs/ca-certificates.crt",
        "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (::access(file, R_OK) == 0) {
      return file;
    }
  }
  return std::nullopt;
}

TlsContext::TlsContext(ssl_ctx_st* context) : context_(context, SSL_CTX_free) {
  if (context == nullptr) {
    fail(ErrorCode::kInternal, "cannot set up TLS: {}", take_tls_error());
  }
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  // Without renegotiation a write never has to read, so one thread can do each. HTTP's own framing
  // reveals a cut message, and many peers close without a TLS alert.
  SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF);
  SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_RELEASE_BUFFERS);
}

TlsContext TlsContext::server() {
  return TlsContext(SSL_CTX_new(TLS_server_method()));
}

TlsContext TlsContext::server(std::function<TlsContext()> choose) {
  struct Chooser {
    TlsContext outer;
    std::function<TlsContext()> choose;
  };
  const auto chooser = std::make_shared<Chooser>(Chooser{server(), std::move(choose)});
  // The connection keeps its own reference to the chosen context. Session tickets stay with the
  // outer one, and so outlast a change.
  const auto on_hello = [](SSL* ssl, int* /*alert*/, void* self) {
    const TlsContext chosen = static_cast<Chooser*>(self)->choose();
    return SSL_set_SSL_CTX(ssl, chosen.native_handle()) != nullptr ? SSL_CLIENT_HELLO_SUCCESS
                                                                   : SSL_CLIENT_HELLO_ERROR;
  };
  TlsContext tls = chooser->outer;
  SSL_CTX_set_client_hello_cb(tls.native_handle(), on_hello, chooser.get());
  tls.context_ = std::shared_ptr<ssl_ctx_st>(chooser, tls.native_handle());
  return tls;
}

TlsContext TlsContext::server(const Path& chain, const Path& key) {
  TlsContext tls = server();
  // Otherwise OpenSSL would ask for an encrypted key's password on the terminal, at every reload.
  SSL_CTX_set_default_passwd_cb(tls.native_handle(), [](char*, int, int, void*) { return -1; });
  if (SSL_CTX_use_certificate_chain_file(tls.native_handle(), chain.c_str()) != 1) {
    fail(ErrorCode::kInvalidArgument, "cannot read a PEM certificate from {}: {}", chain.string(),
         take_tls_error());
  }
  if (SSL_CTX_use_PrivateKey_file(tls.native_handle(), key.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(tls.native_handle()) != 1) {
    fail(ErrorCode::kInvalidArgument, "{} does not hold the unencrypted PEM private key for {}: {}",
         key.string(), chain.string(), take_tls_error());
  }
  return tls;
}

TlsContext TlsContext::client(const std::optional<Path>& extra_roots) {
  TlsContext tls(SSL_CTX_new(TLS_client_method()));
  SSL_CTX_set_verify(tls.native_handle(), SSL_VERIFY_PEER, nullptr);
  SSL_CTX_set_default_verify_dir(tls.native_handle());
  if (const std::optional<Path> roots = system_roots_file()) {
    SSL_CTX_load_verify_file(tls.native_handle(), roots->c_str());
  }
  ERR_clear_error();
  if (extra_roots && SSL_CTX_load_verify_file(tls.native_handle(), extra_roots->c_str()) != 1) {
    fail(ErrorCode::kInvalidArgument, "cannot read PEM certificates from {}: {}",
         extra_roots->string(), take_tls_error());
  }
  return tls;
}

}  // namespace hutch::http
