#include "api/e2b/tokens.h"

#include <openssl/crypto.h>
#include <openssl/sha.h>

#include <array>

#include "base/fail.h"
#include "base/text.h"
#include "http/json.h"

namespace hutch::api::e2b {
namespace {

bool are_same_secret(std::string_view one, std::string_view other) {
  return one.size() == other.size() && ::CRYPTO_memcmp(one.data(), other.data(), one.size()) == 0;
}

std::string signed_text(Purpose purpose, std::string_view subject) {
  return fmt::format("e2b {} {}", static_cast<int>(purpose), subject);
}

}  // namespace

std::string make_token(const Keys& keys, std::string_view key_id, Purpose purpose,
                       std::string_view subject) {
  const std::optional<Keys::Signature> signature = keys.sign(key_id, signed_text(purpose, subject));
  if (!signature) {
    fail(ErrorCode::kUnauthorized, "the API key was revoked");
  }
  return fmt::format("{}.{}.{}", subject, key_id, signature->digits);
}

std::optional<Bearer> read_token(const Keys& keys, Purpose purpose, std::string_view token) {
  const std::vector<std::string_view> parts = split(token, '.');
  if (parts.size() != 3) {
    return std::nullopt;
  }
  const auto signature = keys.sign(parts[1], signed_text(purpose, parts[0]));
  if (!signature || !are_same_secret(signature->digits, parts[2])) {
    return std::nullopt;
  }
  return Bearer{signature->key, std::string(parts[0])};
}

bool FileSignature::is_by(std::string_view access_token) const {
  const std::string text = fmt::format("{}:{}:{}:{}{}", path, writes ? "write" : "read", user,
                                       access_token, expires ? fmt::format(":{}", *expires) : "");
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  ::SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data());
  std::string expected = "v1_" + http::to_base64(to_string_view(bytes_of(digest)));
  std::erase(expected, '=');
  return are_same_secret(expected, signature);
}

}  // namespace hutch::api::e2b
