#include "network/secrets/authority.h"

#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <map>

#include "base/codec.h"
#include "base/io.h"
#include "base/random.h"
#include "network/secrets/certificates.h"

namespace hutch::network {
namespace {

constexpr std::string_view kPurpose = "the gateway's certificate authority";
constexpr int kRootDays = 30 * 365;
constexpr int kServerDays = 30;
constexpr std::chrono::hours kServerReuse(24);
constexpr size_t kMaxServers = 256;

PrivateKey make_key() {
  return PrivateKey(check_openssl(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256")));
}

class CertificateDraft {
 public:
  // With no issuer, the certificate is self-signed.
  CertificateDraft(const std::string& subject, const PrivateKey& key, int days,
                   X509* issuer = nullptr)
      : draft_(check_openssl(X509_new())), issuer_(issuer != nullptr ? issuer : draft_.get()) {
    X509* const draft = draft_.get();
    uint64_t serial = 0;
    fill_random(mutable_bytes_of(serial));
    check_openssl(X509_set_version(draft, X509_VERSION_3));
    check_openssl(ASN1_INTEGER_set_uint64(X509_get_serialNumber(draft), serial));
    check_openssl(X509_time_adj_ex(X509_getm_notBefore(draft), -1, 0, nullptr));
    check_openssl(X509_time_adj_ex(X509_getm_notAfter(draft), days, 0, nullptr));
    check_openssl(X509_NAME_add_entry_by_NID(X509_get_subject_name(draft), NID_commonName,
                                             MBSTRING_ASC, unsigned_data(subject), -1, -1, 0));
    check_openssl(X509_set_issuer_name(draft, X509_get_subject_name(issuer_)));
    check_openssl(X509_set_pubkey(draft, key.get()));
    // Strict verifiers, such as Python's, require both.
    add(NID_subject_key_identifier, "hash");
    add(NID_authority_key_identifier, "keyid:always");
  }

  // In the syntax of x509v3_config(5).
  void add(int extension, const std::string& value) {
    X509V3_CTX context{};
    X509V3_set_ctx(&context, issuer_, draft_.get(), nullptr, nullptr, 0);
    const Owned<X509_EXTENSION, X509_EXTENSION_free> made(
        check_openssl(X509V3_EXT_nconf_nid(nullptr, &context, extension, value.c_str())));
    check_openssl(X509_add_ext(draft_.get(), made.get(), -1));
  }

  Certificate sign(const PrivateKey& issuer_key) {
    check_openssl(X509_sign(draft_.get(), issuer_key.get(), EVP_sha256()));
    return std::move(draft_);
  }

 private:
  Certificate draft_;
  X509* issuer_;
};

std::string make_root() {
  const PrivateKey key = make_key();
  CertificateDraft draft("Hutch gateway " + random_id(4), key, kRootDays);
  draft.add(NID_basic_constraints, "critical,CA:TRUE,pathlen:0");
  draft.add(NID_key_usage, "critical,keyCertSign,cRLSign");
  return encode(to_pem(draft.sign(key)), to_pem(key));
}

}  // namespace

struct Authority::State {
  std::string sealed;
  std::string pem;
  Certificate root;
  PrivateKey root_key;
  PrivateKey server_key = make_key();
  std::map<std::string, http::TlsContext> servers;
  Deadline servers_expire;
};

Authority::Authority(Vault& vault, Path file) : vault_(vault), file_(std::move(file)) {}

Authority::~Authority() = default;

std::string Authority::certificate() {
  const std::lock_guard lock(mutex_);
  return load().pem;
}

SealedFile Authority::sealed_file() const {
  return {file_, std::string(kPurpose)};
}

std::string Authority::sealed() {
  const std::lock_guard lock(mutex_);
  return load().sealed;
}

http::TlsContext Authority::server_context_for(const std::string& host) {
  const std::lock_guard lock(mutex_);
  State& state = load();
  if (state.servers.size() == kMaxServers || Clock::now() > state.servers_expire) {
    state.servers.clear();
    state.servers_expire = Clock::now() + kServerReuse;
  }
  if (const auto known = state.servers.find(host); known != state.servers.end()) {
    return known->second;
  }
  CertificateDraft draft("Hutch gateway", state.server_key, kServerDays, state.root.get());
  draft.add(NID_basic_constraints, "critical,CA:FALSE");
  draft.add(NID_key_usage, "critical,digitalSignature");
  draft.add(NID_ext_key_usage, "serverAuth");
  draft.add(NID_subject_alt_name, "DNS:" + host);

  http::TlsContext server = http::TlsContext::server();
  check_openssl(SSL_CTX_use_certificate(server.native_handle(), draft.sign(state.root_key).get()));
  check_openssl(SSL_CTX_use_PrivateKey(server.native_handle(), state.server_key.get()));
  // No session cache: sandboxes share this context, and one guest could fill the cache.
  SSL_CTX_set_session_cache_mode(server.native_handle(), SSL_SESS_CACHE_OFF);
  state.servers.emplace(host, server);
  return server;
}

Authority::State& Authority::load() {
  if (!state_) {
    if (!read_file_if_present(file_)) {
      create_file_once(file_, vault_.seal(make_root(), kPurpose));
    }
    auto state = std::make_unique<State>();
    state->sealed = read_file(file_);
    const std::string stored = vault_.unseal(state->sealed, kPurpose, file_);
    Decoder decoder(to_bytes(stored));
    state->pem = decoder.get<std::string>();
    state->root = std::move(parse_certificates(state->pem).front());
    state->root_key = parse_private_key(decoder.get<std::string>());
    state_ = std::move(state);
  }
  return *state_;
}

}  // namespace hutch::network
