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

// For all such tables that a database has now.
struct ChecksumScripts {
  explicit ChecksumScripts(Database& database);

  // Sets every checksum.
  std::string compute;
  // Fails with SQLITE_CORRUPT unless every checksum is right.
  std::string verify;
  // Lasts for the connection. Each write then sets its row's checksum, and the view checked_TABLE
  // has a column `intact`, which fails the query that selects it of a damaged row. The view of a
  // table with rowids has them as `position`.
  std::string install;
};

}  // namespace hutch
