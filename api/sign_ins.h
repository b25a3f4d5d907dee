#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "base/io.h"
#include "service/fleet/keys.h"

namespace hutch::api {

// The console's tickets and sessions. Each is a token that stands for a key, or for the Unix
// socket, so that no key is ever in a link or in a browser's storage. They are only in memory. Safe
// from many threads, and nothing waits.
class SignIns {
 public:
  enum class Kind {
    // Good for one sign-in.
    kTicket,
    kSession,
  };

  explicit SignIns(const Keys& keys) : keys_(keys) {}

  // Nothing for an API key.
  static std::optional<Kind> kind_of(std::string_view token);

  std::string issue(Kind kind, const KeyInfo& key);
  // Takes an API key too. A ticket is used up. Throws kUnauthorized.
  KeyInfo authenticate(std::string_view token, bool takes_ticket);
  void end(std::string_view token);

 private:
  struct Entry {
    KeyInfo key;
    Deadline ends;
  };

  const Keys& keys_;
  // Guards the entries, which are by their tokens' hashes.
  std::mutex mutex_;
  std::map<std::string, Entry> entries_;
};

}  // namespace hutch::api
