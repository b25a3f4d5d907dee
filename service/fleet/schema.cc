#include "service/fleet/schema.h"

#include <array>

namespace hutch {
namespace {

constexpr std::string_view kVersion1 = R"(
  CREATE TABLE sandboxes (
    serial INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    owner TEXT NOT NULL,
    name TEXT,
    forked_from TEXT,
    created INTEGER NOT NULL,
    last_active INTEGER NOT NULL,
    pause_reason TEXT NOT NULL,
    idle_pause_seconds INTEGER NOT NULL,
    keep_days INTEGER NOT NULL,
    spending_cap REAL,
    lease_seconds INTEGER NOT NULL,  -- 0 without a lease
    lease_ends INTEGER NOT NULL,
    UNIQUE (owner, name)
  ) STRICT;

  CREATE TABLE labels (
    sandbox TEXT NOT NULL REFERENCES sandboxes (id) ON DELETE CASCADE,
    key TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (sandbox, key)
  ) STRICT, WITHOUT ROWID;

  CREATE TABLE catalog (
    id TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL,  -- snapshot or volume
    owner TEXT NOT NULL,
    name TEXT,
    created INTEGER NOT NULL,
    size INTEGER NOT NULL,
    sandbox TEXT,
    cpus INTEGER NOT NULL,  -- 0 without a shape
    memory INTEGER NOT NULL,
    disk INTEGER NOT NULL,
    image TEXT NOT NULL,
    UNIQUE (kind, owner, name)
  ) STRICT;

  CREATE TABLE keys (
    id TEXT NOT NULL UNIQUE,
    owner TEXT NOT NULL,
    hash TEXT NOT NULL UNIQUE,
    created INTEGER NOT NULL
  ) STRICT;

  CREATE TABLE charges (
    item TEXT NOT NULL,
    period TEXT NOT NULL,  -- a run's id, or the day on which a span of storage began
    owner TEXT NOT NULL,
    started INTEGER NOT NULL,
    ended INTEGER NOT NULL,
    runs INTEGER NOT NULL DEFAULT 0,
    running_seconds REAL NOT NULL DEFAULT 0,
    cpu_seconds REAL NOT NULL DEFAULT 0,
    billed_cpu_seconds REAL NOT NULL DEFAULT 0,
    memory_gib_seconds REAL NOT NULL DEFAULT 0,
    storage_gib_seconds REAL NOT NULL DEFAULT 0,
    PRIMARY KEY (item, period)
  ) STRICT, WITHOUT ROWID;
  CREATE INDEX charges_by_owner ON charges (owner);

  CREATE TABLE holdings (
    item TEXT PRIMARY KEY,
    owner TEXT NOT NULL,
    bytes INTEGER NOT NULL,
    since INTEGER NOT NULL
  ) STRICT, WITHOUT ROWID;
)";

constexpr std::string_view kVersion2 = R"(
  ALTER TABLE charges ADD bytes_sent INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE charges ADD bytes_received INTEGER NOT NULL DEFAULT 0;

  CREATE TABLE previews (
    label TEXT NOT NULL UNIQUE,
    sandbox TEXT NOT NULL REFERENCES sandboxes (id) ON DELETE CASCADE,
    port INTEGER NOT NULL,
    public INTEGER NOT NULL,
    PRIMARY KEY (sandbox, port)
  ) STRICT, WITHOUT ROWID;
)";

// From this version on, last_active, lease_ends and since are readings of the service's clock. That
// clock starts at the date, which may be wrong, so each lease and retention gets its whole term
// again. A keep_days of 0 means "until it is stopped". A named sandbox gets that if it had the old
// default of 30 days, and so does a recovered sandbox.
constexpr std::string_view kVersion3 = R"(
  CREATE TABLE clock (
    reading INTEGER NOT NULL,
    state TEXT NOT NULL,  -- new, open or closed
    checksum INTEGER
  ) STRICT;
  INSERT INTO clock (reading, state) VALUES (max(0, strftime('%s') * 1000), 'new');

  UPDATE sandboxes
  SET last_active = reading, lease_ends = max(lease_ends, reading + lease_seconds * 1000) FROM clock;
  UPDATE sandboxes SET keep_days = 0
  WHERE (name IS NOT NULL AND keep_days = 30) OR name = 'recovered-' || id;
  UPDATE holdings SET since = min(since, reading) FROM clock;

  ALTER TABLE sandboxes ADD checksum INTEGER;
  ALTER TABLE labels ADD checksum INTEGER;
  ALTER TABLE catalog ADD checksum INTEGER;
  ALTER TABLE keys ADD checksum INTEGER;
  ALTER TABLE charges ADD checksum INTEGER;
  ALTER TABLE holdings ADD checksum INTEGER;
  ALTER TABLE previews ADD checksum INTEGER;
)";

// rollups has the sums of old charges: see Ledger::roll_up(). An MCP session has a sandbox from its
// first tool call on. The sessions that exist have their sandbox's id as their own.
constexpr std::string_view kVersion4 = R"(
  DROP INDEX charges_by_owner;
  CREATE INDEX charges_by_owner ON charges (owner, ended);
  CREATE TABLE rollups (
    item TEXT NOT NULL,  -- empty for the items that no longer existed
    period TEXT NOT NULL,  -- the hours in which its charges began and ended
    owner TEXT NOT NULL,
    started INTEGER NOT NULL,
    ended INTEGER NOT NULL,
    runs INTEGER NOT NULL,
    running_seconds REAL NOT NULL,
    cpu_seconds REAL NOT NULL,
    billed_cpu_seconds REAL NOT NULL,
    memory_gib_seconds REAL NOT NULL,
    storage_gib_seconds REAL NOT NULL,
    bytes_sent INTEGER NOT NULL,
    bytes_received INTEGER NOT NULL,
    checksum INTEGER,
    PRIMARY KEY (item, period, owner)
  ) STRICT, WITHOUT ROWID;
  CREATE INDEX rollups_by_owner ON rollups (owner, ended);
  CREATE INDEX holdings_by_owner ON holdings (owner);

  CREATE TABLE sessions (
    serial INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    owner TEXT NOT NULL,
    sandbox TEXT REFERENCES sandboxes (id) ON DELETE CASCADE,
    checksum INTEGER
  ) STRICT;
  CREATE INDEX sessions_by_sandbox ON sessions (sandbox, owner);
  INSERT INTO sessions (id, owner, sandbox)
  SELECT id, owner, id FROM sandboxes JOIN labels ON sandbox = id WHERE key = 'mcp' AND name IS NULL;
)";

constexpr std::string_view kVersion5 = R"(
  ALTER TABLE sandboxes ADD strict_lease INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE sandboxes ADD pause_at_lease_end INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE sandboxes ADD auto_wake INTEGER NOT NULL DEFAULT 1;
  ALTER TABLE sandboxes ADD wake_lease_seconds INTEGER NOT NULL DEFAULT 0;

  CREATE TABLE versions (
    id TEXT NOT NULL UNIQUE,
    owner TEXT NOT NULL,
    name TEXT NOT NULL,
    snapshot TEXT NOT NULL REFERENCES catalog (id) ON DELETE CASCADE,
    settings TEXT NOT NULL,
    created INTEGER NOT NULL,
    checksum INTEGER
  ) STRICT;
  CREATE INDEX versions_by_name ON versions (owner, name);
  CREATE INDEX versions_by_snapshot ON versions (snapshot);

  CREATE TABLE tags (
    owner TEXT NOT NULL,
    name TEXT NOT NULL,
    tag TEXT NOT NULL,
    version TEXT NOT NULL REFERENCES versions (id) ON DELETE CASCADE,
    checksum INTEGER,
    PRIMARY KEY (owner, name, tag)
  ) STRICT, WITHOUT ROWID;
  CREATE INDEX tags_by_version ON tags (version);
)";

constexpr std::string_view kVersion6 = R"(
  ALTER TABLE keys ADD expires INTEGER;
  ALTER TABLE keys ADD read_only INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE keys ADD sandbox TEXT;
  ALTER TABLE keys ADD made_by TEXT;

  CREATE TABLE quotas (
    owner TEXT NOT NULL,
    resource TEXT NOT NULL,
    amount REAL NOT NULL,
    checksum INTEGER,
    PRIMARY KEY (owner, resource)
  ) STRICT, WITHOUT ROWID;
)";

// A script that has been released never changes: add another.
constexpr std::array kMigrations{kVersion1, kVersion2, kVersion3, kVersion4, kVersion5, kVersion6};

}  // namespace

Database::Migrations fleet_migrations() {
  return kMigrations;
}

}  // namespace hutch
