#include "service/fleet/sessions.h"

#include <optional>

#include "base/fail.h"
#include "base/random.h"
#include "service/fleet/database.h"

namespace hutch {

std::string Sessions::begin(const Tenant& tenant) {
  constexpr size_t kSessionIdBytes = 16;
  std::string session = random_id(kSessionIdBytes);
  database_.transaction([&] {
    database_.execute("INSERT INTO sessions (id, owner) VALUES (?, ?)", {session, tenant.name});
    database_.execute(R"(
        DELETE FROM sessions WHERE serial IN (
            SELECT serial FROM sessions WHERE sandbox IS NULL AND owner = ?
            ORDER BY serial DESC LIMIT -1 OFFSET ?))",
                      {tenant.name, kMaxUnused});
  });
  return session;
}

std::string Sessions::sandbox_of(const Tenant& tenant, const std::string& session) const {
  std::optional<std::string> sandbox;
  database_.query("SELECT sandbox, intact FROM checked_sessions WHERE id = ? AND owner = ?",
                  {session, tenant.name}, [&](Row& row) { sandbox = row.text(); });
  if (!sandbox) {
    fail(ErrorCode::kNotFound, "there is no such MCP session");
  }
  return *sandbox;
}

std::string Sessions::obtain_sandbox(const Tenant& tenant, const std::string& session,
                                     const std::function<std::string()>& create) {
  const NameLocks::Lock lock(locks_, tenant, session);
  std::string sandbox = sandbox_of(tenant, session);
  if (sandbox.empty()) {
    sandbox = create();
    // The row may have been dropped as the oldest meanwhile.
    database_.execute("INSERT OR REPLACE INTO sessions (id, owner, sandbox) VALUES (?, ?, ?)",
                      {session, tenant.name, sandbox});
  }
  return sandbox;
}

std::string Sessions::end_if_unused(const Tenant& tenant, const std::string& session) {
  const NameLocks::Lock lock(locks_, tenant, session);
  std::string sandbox = sandbox_of(tenant, session);
  database_.execute("DELETE FROM sessions WHERE id = ? AND sandbox IS NULL", {session});
  return sandbox;
}

}  // namespace hutch
