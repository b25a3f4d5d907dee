#pragma once

#include <openssl/evp.h>
#include <openssl/x509.h>

#include <string>
#include <string_view>
#include <vector>

#include "http/tls.h"
#include "network/openssl.h"

namespace hutch::network {

using Certificate = Owned<X509, X509_free>;
using PrivateKey = Owned<EVP_PKEY, EVP_PKEY_free>;

// Reads a user's extra roots. Throws kInvalidArgument, naming the line.
std::vector<Certificate> parse_certificates(std::string_view pem);
PrivateKey parse_private_key(std::string_view pem);

std::string to_pem(const Certificate& certificate);
std::string to_pem(const PrivateKey& key);

// Returns the same certificates in canonical PEM, without the text around them.
std::string clean_certificates(std::string_view pem);

void trust_certificates(const http::TlsContext& client, std::string_view pem);

}  // namespace hutch::network
