#pragma once

#include <string>

struct sqlite3;

// SQLite notices damage to its structure, but not to a value. So a table with a column `checksum`
// keeps there a hash of each row, and of the table's own definition. Unlike checksums of pages,
// these survive the sqlite3 shell's `.backup`, and VACUUM.

namespace hutch {

class Database;

// Adds the SQL functions that the scripts below call. Returns SQLite's result.
int add_checksum_functions(sqlite3* connection);

// SQL scripts for all of a database's tables that have a column `checksum`.
struct ChecksumScripts {
  explicit ChecksumScripts(Database& database);

  // Sets every checksum.
  std::string compute;
  // Fails with SQLITE_CORRUPT unless every checksum is right.
  std::string verify;
  // Creates temporary triggers and views, which last as long as the connection. Each write then
  // sets its row's checksum. The view checked_TABLE adds a column `intact`, and selecting that from
  // a damaged row fails the query. If the table has rowids, the view shows them as `position`.
  std::string install;
};

}  // namespace hutch
