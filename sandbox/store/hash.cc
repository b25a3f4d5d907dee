#include "sandbox/store/hash.h"

#include <openssl/evp.h>
#include <openssl/sha.h>
#include <xxhash.h>

#include <array>
#include <new>

#include "base/format.h"
#include "base/io.h"
#include "base/text.h"

namespace hutch {

void Hasher::Free::operator()(XXH3_state_s* state) const {
  XXH3_freeState(state);
}

Hasher::Hasher() : state_(XXH3_createState()) {
  if (!state_) {
    throw std::bad_alloc();
  }
  XXH3_128bits_reset(state_.get());
}

void Hasher::add(Bytes bytes) {
  XXH3_128bits_update(state_.get(), bytes.data(), bytes.size());
}

std::string Hasher::digest() const {
  const XXH128_hash_t hash = XXH3_128bits_digest(state_.get());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

std::string hash_of(std::string_view text) {
  Hasher hasher;
  hasher.add(to_bytes(text));
  return hasher.digest();
}

std::string hash_of_file(int file, const std::stop_token& stop) {
  Hasher hasher;
  read_in_chunks(file, [&](Bytes chunk) {
    throw_if_cancelled(stop);
    hasher.add(chunk);
  });
  return hasher.digest();
}

Sha256::Sha256() : state_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  if (!state_ || EVP_DigestInit(state_.get(), EVP_sha256()) != 1) {
    throw std::bad_alloc();
  }
}

void Sha256::add(Bytes bytes) {
  EVP_DigestUpdate(state_.get(), bytes.data(), bytes.size());
}

std::string Sha256::finish() {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  EVP_DigestFinal(state_.get(), digest.data(), nullptr);
  return to_hex(bytes_of(digest));
}

std::string sha256_of(std::string_view text) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data());
  return to_hex(bytes_of(digest));
}

}  // namespace hutch
