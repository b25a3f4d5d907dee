#include "service/cluster/link_tls.h"

#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <openssl/ssl.h>

#include <algorithm>
#include <array>

#include "base/fail.h"

namespace hutch::cluster {
namespace {

constexpr size_t kClusterKeySize = 32;
constexpr std::string_view kIdentity = "hutch link 1";

using LinkKey = std::array<unsigned char, SHA256_DIGEST_LENGTH>;

// The ex_data slot in which an SSL_CTX keeps its key. OpenSSL frees the key with the context.
int key_index() {
  const auto free_key = [](void*, void* key, CRYPTO_EX_DATA*, int, long, void*) {
    delete static_cast<LinkKey*>(key);
  };
  static const int kIndex = SSL_CTX_get_ex_new_index(0, nullptr, nullptr, nullptr, free_key);
  return kIndex;
}

LinkKey derive_key(const Path& key_file) {
  const std::string cluster_key = read_file(key_file);
  if (cluster_key.size() != kClusterKeySize) {
    fail(ErrorCode::kInvalidArgument,
         "{0} must hold exactly {1} random bytes, as from `head -c {1} /dev/urandom`",
         key_file.native(), kClusterKeySize);
  }
  LinkKey key{};
  HMAC(EVP_sha256(), cluster_key.data(), kClusterKeySize,
       reinterpret_cast<const unsigned char*>(kIdentity.data()), kIdentity.size(), key.data(),
       nullptr);
  return key;
}

unsigned give_key(SSL* connection, const char* /*identity*/, unsigned char* target,
                  unsigned /*room*/) {
  const auto* const key =
      static_cast<const LinkKey*>(SSL_CTX_get_ex_data(SSL_get_SSL_CTX(connection), key_index()));
  std::ranges::copy(*key, target);
  return key->size();
}

unsigned offer_key(SSL* connection, const char* /*hint*/, char* identity, unsigned /*room*/,
                   unsigned char* target, unsigned room) {
  *std::ranges::copy(kIdentity, identity).out = '\0';
  return give_key(connection, identity, target, room);
}

}  // namespace

http::TlsContext make_link_tls(LinkEnd end, const Path& key_file) {
  http::TlsContext tls =
      end == LinkEnd::kNode ? http::TlsContext::server() : http::TlsContext::client();
  SSL_CTX* const context = tls.native_handle();
  SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION);
  SSL_CTX_set_ciphersuites(context, "TLS_AES_128_GCM_SHA256");
  SSL_CTX_set_num_tickets(context, 0);
  SSL_CTX_set_ex_data(context, key_index(), new LinkKey(derive_key(key_file)));
  if (end == LinkEnd::kNode) {
    SSL_CTX_set_psk_server_callback(context, give_key);
  } else {
    SSL_CTX_set_psk_client_callback(context, offer_key);
    // Trust no roots, so that a server cannot present a certificate in place of the key.
    SSL_CTX_set_cert_store(context, X509_STORE_new());
  }
  return tls;
}

}  // namespace hutch::cluster
