#include "http/tls.h"

#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "hutch/error.h"
#include "tests/unit/catch.h"
#include "tests/unit/http/test_server.h"

namespace hutch::http {
namespace {

// A server with a new self-signed certificate for localhost and 127.0.0.1, and a client that
// trusts it.
struct Peers {
  Peers() {
    EVP_PKEY* key = EVP_PKEY_Q_keygen(nullptr, nullptr, "ED25519");
    X509* certificate = X509_new();
    X509_set_version(certificate, X509_VERSION_3);
    X509_gmtime_adj(X509_getm_notBefore(certificate), -60);
    X509_gmtime_adj(X509_getm_notAfter(certificate), 3600);
    X509_set_pubkey(certificate, key);
    X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "O", MBSTRING_ASC,
                               reinterpret_cast<const unsigned char*>("test"), -1, -1, 0);
    X509_set_issuer_name(certificate, X509_get_subject_name(certificate));
    X509_EXTENSION* names =
        X509V3_EXT_conf_nid(nullptr, nullptr, NID_subject_alt_name, "DNS:localhost,IP:127.0.0.1");
    X509_add_ext(certificate, names, -1);
    X509_sign(certificate, key, nullptr);
    SSL_CTX_use_certificate(server.native_handle(), certificate);
    SSL_CTX_use_PrivateKey(server.native_handle(), key);
    X509_STORE_add_cert(SSL_CTX_get_cert_store(client.native_handle()), certificate);
    X509_EXTENSION_free(names);
    X509_free(certificate);
    EVP_PKEY_free(key);
  }

  TlsContext server = TlsContext::server();
  TlsContext client = TlsContext::client();
};

Client::Dialer dialer(const TestServer& server, const TlsContext& tls, const std::string& host) {
  return [&server, tls, host] {
    auto stream = server.connect();
    stream->connect_tls(tls, host, kTimeout);
    return stream;
  };
}

TEST_CASE("one thread writes over TLS while another reads") {
  const Peers peers;
  const TestServer server(echo, {}, peers.server);
  Client client(dialer(server, peers.client, "localhost"));
  const std::string body(size_t{8} << 20, 'x');
  Call call(client, {"POST", "/"}, Framing::of(body.size()));
  const std::jthread sender([&] { call.request().finish(body); });
  CHECK((call.response(kTimeout).body.read_all(body.size()) == body));
}

TEST_CASE("a certificate must be trusted, and must name the host") {
  const Peers peers;
  const TestServer server(echo_whole, {}, peers.server);
  CHECK_THROWS_AS(dialer(server, peers.client, "other.test")(), Error);
  CHECK_THROWS_AS(dialer(server, peers.client, "127.0.0.2")(), Error);
  CHECK_THROWS_AS(dialer(server, TlsContext::client(), "localhost")(), Error);
  Client client(dialer(server, peers.client, "127.0.0.1"));
  CHECK(post(client, "hi") == "hi");
}

TEST_CASE("a missing certificate is named") {
  CHECK_THROWS_WITH(TlsContext::server("/missing.pem", "/missing.key"),
                    "cannot read a PEM certificate from /missing.pem: No such file or directory");
}

}  // namespace
}  // namespace hutch::http
