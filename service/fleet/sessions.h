#pragma once

#include <functional>
#include <memory>
#include <string>

#include "service/fleet/name_locks.h"
#include "service/fleet/tenant.h"

namespace hutch {

class Database;

// The MCP sessions that have a fresh sandbox each. Clients begin a session whenever they start, and
// seldom end one, so the sandbox is made only when it is needed. The session ends with it.
class Sessions {
 public:
  // A tenant that has more sessions without a sandbox loses the oldest.
  static constexpr int kMaxUnused = 4096;

  explicit Sessions(Database& database) : database_(database) {}

  // Returns the session's id.
  std::string begin(const Tenant& tenant);
  // The id of the session's sandbox, or an empty one if it has none yet. Throws kNotFound.
  std::string sandbox_of(const Tenant& tenant, const std::string& session) const;
  // The same, but first gives the session the sandbox that `create` makes, if it has none.
  std::string obtain_sandbox(const Tenant& tenant, const std::string& session,
                             const std::function<std::string()>& create);
  // Does nothing to a session that has a sandbox, and returns what sandbox_of() does.
  std::string end_if_unused(const Tenant& tenant, const std::string& session);

 private:
  Database& database_;
  NameLocks locks_;
};

}  // namespace hutch
