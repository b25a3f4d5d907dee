#include "service/fleet/keys.h"

#include <openssl/hmac.h>

#include <array>

#include "base/fail.h"
#include "base/random.h"
#include "base/text.h"
#include "sandbox/labels.h"
#include "sandbox/store/hash.h"
#include "service/fleet/database.h"
#include "service/fleet/revocations.h"

namespace hutch {
namespace {

// With 256 random bits, neither a salt nor a slow hash would add anything, and the time that the
// look-up of a token's hash takes tells nothing about any token.
constexpr size_t kTokenBytes = 32;

}  // namespace

void Keys::load() {
  std::map<std::string, KeyInfo> keys;
  database_.query("SELECT hash, id, owner, intact FROM checked_keys", {}, [&](Row& row) {
    const std::string hash = row.text();
    keys[hash] = {.id = row.text(), .tenant = {row.text()}};
  });
  const std::scoped_lock lock(mutex_);
  by_hash_ = std::move(keys);
  hash_by_id_.clear();
  for (const auto& [hash, key] : by_hash_) {
    hash_by_id_[key.id] = hash;
  }
}

NewKey Keys::create(const Tenant& tenant) {
  check_name("a tenant's name", tenant.name);
  const KeyInfo info{.id = "k" + random_id(), .tenant = tenant, .created = clock_.date()};
  const std::string token = "hutch_" + random_id(kTokenBytes);
  database_.execute("INSERT INTO keys (id, owner, hash, created) VALUES (?, ?, ?, ?)",
                    {info.id, tenant.name, sha256_of(token), info.created});
  {
    const std::scoped_lock lock(mutex_);
    by_hash_[sha256_of(token)] = info;
    hash_by_id_[info.id] = sha256_of(token);
  }
  database_.sync();
  return {.info = info, .token = token};
}

std::vector<KeyInfo> Keys::list() const {
  std::vector<KeyInfo> keys;
  database_.query(
      "SELECT id, owner, created, intact FROM checked_keys ORDER BY position", {}, [&](Row& row) {
        keys.push_back({.id = row.text(), .tenant = {row.text()}, .created = row.time()});
      });
  return keys;
}

void Keys::revoke(std::string_view id) {
  bool exists = false;
  database_.query("SELECT 1 FROM keys WHERE id = ?", {id}, [&](Row&) { exists = true; });
  if (!exists) {
    // The caller may have passed a token instead of an id, so the message does not repeat it.
    fail(ErrorCode::kNotFound, "no API key has that id: 'hutch key list' shows the ids");
  }
  revocations_.add_key(id);
  {
    const std::scoped_lock lock(mutex_);
    std::erase_if(by_hash_, [&](const auto& key) { return key.second.id == id; });
    hash_by_id_.erase(std::string(id));
  }
  database_.execute("DELETE FROM keys WHERE id = ?", {id});
  database_.checkpoint();
}

KeyInfo Keys::authenticate(std::string_view token) const {
  const std::string hash = sha256_of(token);
  const std::scoped_lock lock(mutex_);
  const auto key = by_hash_.find(hash);
  if (key == by_hash_.end()) {
    fail(ErrorCode::kUnauthorized,
         "the API key is unknown or was revoked: set HUTCH_API_KEY to one that 'hutch key create' "
         "made on the service's machine");
  }
  return key->second;
}

std::optional<Keys::Signature> Keys::sign(std::string_view key_id, std::string_view text) const {
  std::unique_lock lock(mutex_);
  const auto found = hash_by_id_.find(key_id);
  if (found == hash_by_id_.end()) {
    return std::nullopt;
  }
  const auto [hash, key] = *by_hash_.find(found->second);
  lock.unlock();
  std::array<unsigned char, 32> digest{};
  if (::HMAC(::EVP_sha256(), hash.data(), static_cast<int>(hash.size()),
             reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data(),
             nullptr) == nullptr) {
    fail(ErrorCode::kInternal, "OpenSSL cannot compute an HMAC");
  }
  return Signature{key, to_hex(std::as_bytes(std::span(digest)))};
}

std::vector<std::string> Keys::ids_of(const Tenant& tenant) const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::string> ids;
  for (const auto& [hash, key] : by_hash_) {
    if (key.tenant == tenant) {
      ids.push_back(key.id);
    }
  }
  return ids;
}

}  // namespace hutch
