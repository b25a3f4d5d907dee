#include "network/secrets/certificates.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#include <algorithm>

#include "base/size.h"

namespace hutch::network {
namespace {

constexpr size_t kMaxRootsSize = 64 * kKiB;
constexpr std::string_view kBegin = "-----BEGIN ";
constexpr std::string_view kBeginCertificate = "-----BEGIN CERTIFICATE-----";

using Bio = Owned<BIO, BIO_free>;

Bio reader_of(std::string_view text) {
  return Bio(check_openssl(BIO_new_mem_buf(text.data(), int_size(text))));
}

// Without this, OpenSSL would ask for the password of an encrypted block on the terminal.
int no_password(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*data*/) {
  return -1;
}

std::string written_by(const auto& write) {
  const Bio bio(check_openssl(BIO_new(BIO_s_mem())));
  check_openssl(write(bio.get()));
  char* data = nullptr;
  const long size = BIO_get_mem_data(bio.get(), &data);
  return {data, static_cast<size_t>(size)};
}

}  // namespace

std::vector<Certificate> parse_certificates(std::string_view pem) {
  if (pem.size() > kMaxRootsSize) {
    fail(ErrorCode::kLimitExceeded,
         "the CA roots are over the limit of {}. Give only your own: the usual ones stay trusted",
         format_size(kMaxRootsSize));
  }
  std::vector<Certificate> certificates;
  for (size_t start = pem.find(kBegin); start != std::string_view::npos;) {
    const size_t next = pem.find(kBegin, start + 1);
    const std::string_view block = pem.substr(start, next - start);
    const auto refuse = [&](std::string_view why) {
      fail(ErrorCode::kInvalidArgument, "CA roots, line {}: {}",
           1 + std::ranges::count(pem.substr(0, start), '\n'), why);
    };
    if (!block.starts_with(kBeginCertificate)) {
      refuse("this block is not a certificate. The guest can read these, so leave out any key");
    }
    certificates.emplace_back(
        PEM_read_bio_X509(reader_of(block).get(), nullptr, no_password, nullptr));
    if (!certificates.back()) {
      refuse("the certificate that begins here is damaged: " + http::take_tls_error());
    }
    start = next;
  }
  if (certificates.empty()) {
    fail(ErrorCode::kInvalidArgument, "CA roots, line 1: expected PEM, which begins with {}",
         kBeginCertificate);
  }
  return certificates;
}

PrivateKey parse_private_key(std::string_view pem) {
  return PrivateKey(
      check_openssl(PEM_read_bio_PrivateKey(reader_of(pem).get(), nullptr, no_password, nullptr)));
}

std::string to_pem(const Certificate& certificate) {
  return written_by([&](BIO* bio) { return PEM_write_bio_X509(bio, certificate.get()); });
}

std::string to_pem(const PrivateKey& key) {
  return written_by([&](BIO* bio) {
    return PEM_write_bio_PrivateKey(bio, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  });
}

std::string clean_certificates(std::string_view pem) {
  std::string clean;
  for (const Certificate& certificate : parse_certificates(pem)) {
    clean += to_pem(certificate);
  }
  return clean;
}

void trust_certificates(const http::TlsContext& client, std::string_view pem) {
  X509_STORE* const store = SSL_CTX_get_cert_store(client.native_handle());
  for (const Certificate& certificate : parse_certificates(pem)) {
    check_openssl(X509_STORE_add_cert(store, certificate.get()));
  }
}

}  // namespace hutch::network
