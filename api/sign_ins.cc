#include "api/sign_ins.h"

#include "base/fail.h"
#include "base/random.h"
#include "sandbox/store/hash.h"

namespace hutch::api {
namespace {

constexpr std::string_view kTicketPrefix = "ticket_";
constexpr std::string_view kSessionPrefix = "session_";
constexpr std::chrono::minutes kTicketLife(10);
constexpr std::chrono::hours kSessionLife(12);
constexpr size_t kSignInTokenBytes = 32;
// Past this, a key's entry that would end first makes room.
constexpr size_t kMaxSignInsPerKey = 32;

}  // namespace

std::optional<SignIns::Kind> SignIns::kind_of(std::string_view token) {
  if (token.starts_with(kTicketPrefix)) {
    return Kind::kTicket;
  }
  return token.starts_with(kSessionPrefix) ? std::optional(Kind::kSession) : std::nullopt;
}

std::string SignIns::issue(Kind kind, const KeyInfo& key) {
  const bool is_ticket = kind == Kind::kTicket;
  std::string token =
      std::string(is_ticket ? kTicketPrefix : kSessionPrefix) + random_id(kSignInTokenBytes);
  const Deadline now = Clock::now();
  const std::scoped_lock lock(mutex_);
  std::erase_if(entries_, [&](const auto& entry) { return entry.second.ends <= now; });
  std::multimap<Deadline, std::string> of_key;
  for (const auto& [hash, entry] : entries_) {
    if (entry.key.id == key.id) {
      of_key.emplace(entry.ends, hash);
    }
  }
  if (of_key.size() >= kMaxSignInsPerKey) {
    entries_.erase(of_key.begin()->second);
  }
  entries_[sha256_of(token)] = {key, now + (is_ticket ? kTicketLife : kSessionLife)};
  return token;
}

KeyInfo SignIns::authenticate(std::string_view token, bool takes_ticket) {
  const std::optional<Kind> kind = kind_of(token);
  if (!kind) {
    return keys_.authenticate(token);
  }
  const bool is_ticket = kind == Kind::kTicket;
  std::unique_lock lock(mutex_);
  const auto found = entries_.find(sha256_of(token));
  if (found == entries_.end() || found->second.ends <= Clock::now() ||
      (is_ticket && !takes_ticket)) {
    fail(ErrorCode::kUnauthorized, "{}: run `hutch console` again",
         is_ticket ? "that link has been used, or is too old" : "this session has ended");
  }
  KeyInfo key = found->second.key;
  if (is_ticket) {
    entries_.erase(found);
  }
  lock.unlock();
  keys_.require_valid(key.id);
  return key;
}

void SignIns::end(std::string_view token) {
  const std::scoped_lock lock(mutex_);
  entries_.erase(sha256_of(token));
}

}  // namespace hutch::api
