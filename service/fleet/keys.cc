#include "service/fleet/keys.h"

#include <openssl/hmac.h>

#include <algorithm>
#include <array>
#include <functional>

#include "base/fail.h"
#include "base/random.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "sandbox/labels.h"
#include "sandbox/store/hash.h"
#include "service/fleet/database.h"
#include "service/fleet/revocations.h"

namespace hutch {
namespace {

// With 256 random bits, neither a salt nor a slow hash would add anything, and the time that the
// look-up of a token's hash takes tells nothing about any token.
constexpr size_t kTokenBytes = 32;

// Until then, whoever presents the key is told that it has expired.
constexpr std::chrono::days kExpiredKeyKept(30);

constexpr std::string_view kKeyColumns = "id, owner, created, expires, read_only, sandbox, made_by";
constexpr std::string_view kHasLostSandbox =
    "(sandbox NOTNULL AND sandbox NOT IN (SELECT id FROM sandboxes))";

KeyInfo read_key(Row& row) {
  KeyInfo key{.id = row.text(), .tenant = {row.text()}, .created = row.time()};
  if (const Time expires = row.time(); expires != Time()) {
    key.limits.expires = expires;
  }
  key.limits.is_read_only = row.integer() != 0;
  key.limits.sandbox = row.optional_text();
  key.made_by = row.optional_text();
  return key;
}

}  // namespace

void Keys::load() {
  std::map<std::string, KeyInfo> keys;
  database_.query(fmt::format("SELECT hash, {}, intact FROM checked_keys", kKeyColumns), {},
                  [&](Row& row) {
                    const std::string hash = row.text();
                    keys[hash] = read_key(row);
                  });
  const std::scoped_lock lock(mutex_);
  by_hash_ = std::move(keys);
  hash_by_id_.clear();
  for (const auto& [hash, key] : by_hash_) {
    hash_by_id_[key.id] = hash;
  }
}

NewKey Keys::create(const Tenant& tenant, KeyLimits limits,
                    const std::optional<std::string>& made_by) {
  check_name("a tenant's name", tenant.name);
  KeyInfo info{"k" + random_id(), tenant, clock_.date(), std::move(limits), made_by};
  const std::string token = "hutch_" + random_id(kTokenBytes);
  // In one transaction, so that no revocation of the maker comes in between.
  database_.transaction([&] {
    if (made_by) {
      make_room(tenant);
      const std::scoped_lock lock(mutex_);
      if (const std::optional<Time> last = checked(find(*made_by)).limits.expires) {
        info.limits.expires = std::min(*last, info.limits.expires.value_or(*last));
      }
    }
    database_.execute(
        fmt::format("INSERT INTO keys (hash, {}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)", kKeyColumns),
        {sha256_of(token), info.id, tenant.name, info.created, info.limits.expires,
         info.limits.is_read_only, info.limits.sandbox, made_by});
  });
  {
    const std::scoped_lock lock(mutex_);
    by_hash_[sha256_of(token)] = info;
    hash_by_id_[info.id] = sha256_of(token);
  }
  database_.sync();
  return {.info = info, .token = token};
}

void Keys::make_room(const Tenant& tenant) {
  const auto is_full = [&] {
    int64_t count = 0;
    database_.query("SELECT count(*) FROM keys WHERE owner = ? AND made_by NOTNULL", {tenant.name},
                    [&](Row& row) { count = row.integer(); });
    return count >= kMaxMadeByTenant;
  };
  if (!is_full()) {
    return;
  }
  database_.query(fmt::format("DELETE FROM keys WHERE owner = ? AND made_by NOTNULL "
                              "AND (expires <= ? OR {}) RETURNING id",
                              kHasLostSandbox),
                  {tenant.name, clock_.date()}, [&](Row& row) { forget(row.text()); });
  if (is_full()) {
    fail(ErrorCode::kLimitExceeded, "a tenant can make at most {} keys: revoke some",
         kMaxMadeByTenant);
  }
}

std::vector<KeyInfo> Keys::list(const Tenant& tenant) const {
  std::vector<KeyInfo> keys;
  database_.query(
      fmt::format("SELECT {}, intact FROM checked_keys WHERE (? OR owner = ?) AND NOT {} "
                  "ORDER BY position",
                  kKeyColumns, kHasLostSandbox),
      {tenant.is_administrator(), tenant.name}, [&](Row& row) { keys.push_back(read_key(row)); });
  return keys;
}

KeyInfo Keys::revoke(std::string_view id, const Tenant& tenant) {
  std::optional<KeyInfo> key;
  database_.query(fmt::format("SELECT {} FROM keys WHERE id = ?", kKeyColumns), {id},
                  [&](Row& row) { key = read_key(row); });
  if (!key || !tenant.sees(key->tenant)) {
    // The caller may have passed a token instead of an id, so the message does not repeat it.
    fail(ErrorCode::kNotFound, "no API key has that id: 'hutch key list' shows the ids");
  }
  if (!tenant.is_administrator() && !key->made_by) {
    fail(ErrorCode::kPermissionDenied, "the administrator made that key, and alone can revoke it");
  }
  revocations_.add_key(id);
  forget(id);
  database_.execute("DELETE FROM keys WHERE ? IN (id, made_by)", {id});
  database_.checkpoint();
  return *key;
}

void Keys::prune() {
  std::vector<std::string> ids;
  database_.query(
      fmt::format("DELETE FROM keys WHERE expires < ? OR {} RETURNING id", kHasLostSandbox),
      {clock_.date() - kExpiredKeyKept}, [&](Row& row) { ids.push_back(row.text()); });
  std::ranges::for_each(ids, std::bind_front(&Keys::forget, this));
}

void Keys::forget(std::string_view id) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = hash_by_id_.find(id); found != hash_by_id_.end()) {
    by_hash_.erase(found->second);
    hash_by_id_.erase(found);
  }
}

const KeyInfo* Keys::find(std::string_view id) const {
  const auto found = hash_by_id_.find(id);
  return found == hash_by_id_.end() ? nullptr : &by_hash_.at(found->second);
}

bool Keys::has_expired(const KeyInfo& key) const {
  return key.limits.expires.value_or(Time::max()) <= clock_.date();
}

bool Keys::can_sign(const KeyInfo& key) const {
  return !key.limits.is_narrow() && !has_expired(key);
}

const KeyInfo& Keys::checked(const KeyInfo* key) const {
  if (key == nullptr || (key->made_by && find(*key->made_by) == nullptr)) {
    fail(ErrorCode::kUnauthorized,
         "the API key is unknown or was revoked: set HUTCH_API_KEY to one that 'hutch key create' "
         "made on the service's machine");
  }
  if (has_expired(*key)) {
    fail(ErrorCode::kUnauthorized, "the API key expired at {}: ask for a new one",
         format_time(key->limits.expires.value_or(Time())));
  }
  return *key;
}

KeyInfo Keys::authenticate(std::string_view token) const {
  const std::string hash = sha256_of(token);
  const std::scoped_lock lock(mutex_);
  const auto found = by_hash_.find(hash);
  return checked(found == by_hash_.end() ? nullptr : &found->second);
}

void Keys::require_valid(std::string_view id) const {
  const std::scoped_lock lock(mutex_);
  if (!id.empty()) {
    checked(find(id));
  }
}

std::optional<Keys::Signature> Keys::sign(std::string_view key_id, std::string_view text) const {
  std::unique_lock lock(mutex_);
  const auto found = hash_by_id_.find(key_id);
  if (found == hash_by_id_.end() || !can_sign(by_hash_.at(found->second))) {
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
    if (key.tenant == tenant && can_sign(key)) {
      ids.push_back(key.id);
    }
  }
  return ids;
}

}  // namespace hutch
