#include "service/fleet/row_checksums.h"

#include <sqlite3.h>
#include <xxhash.h>

#include <vector>

#include "base/format.h"
#include "base/text.h"
#include "sandbox/store/hash.h"
#include "service/fleet/database.h"

namespace hutch {
namespace {

// row_hash(VALUE...)
void row_hash(sqlite3_context* context, int count, sqlite3_value** values) {
  uint64_t hash = 0;
  for (sqlite3_value* const value : std::span(values, static_cast<size_t>(count))) {
    const int type = sqlite3_value_type(value);
    const uint64_t seed = hash + static_cast<uint64_t>(type);
    if (type == SQLITE_INTEGER) {
      const int64_t integer = sqlite3_value_int64(value);
      hash = XXH3_64bits_withSeed(&integer, sizeof integer, seed);
    } else if (type == SQLITE_FLOAT) {
      const double number = sqlite3_value_double(value);
      hash = XXH3_64bits_withSeed(&number, sizeof number, seed);
    } else {
      const void* const bytes = sqlite3_value_blob(value);
      hash = XXH3_64bits_withSeed(bytes, static_cast<size_t>(sqlite3_value_bytes(value)), seed);
    }
  }
  sqlite3_result_int64(context, static_cast<int64_t>(hash));
}

// require_intact(IS_INTACT, MESSAGE)
void require_intact(sqlite3_context* context, int /*count*/, sqlite3_value** values) {
  if (sqlite3_value_int(values[0]) != 0) {
    sqlite3_result_int(context, 1);
    return;
  }
  sqlite3_result_error(context, reinterpret_cast<const char*>(sqlite3_value_text(values[1])), -1);
  sqlite3_result_error_code(context, SQLITE_CORRUPT);
}

struct Table {
  std::string name;
  std::string definition;
  bool has_rowids = false;
  // Without `checksum`.
  std::vector<std::string> columns;
  std::vector<std::string> key;

  // `row` is "OLD." or empty.
  std::string hash(std::string_view row) const {
    return fmt::format("row_hash('{}', {}{})", hash_of(definition), row,
                       join(columns, fmt::format(", {}", row)));
  }
  std::string check(std::string_view row) const {
    return fmt::format("require_intact({}checksum IS {}, 'a row of the table {} is damaged')", row,
                       hash(row), name);
  }
};

std::vector<Table> tables_with_checksums(Database& database) {
  std::vector<Table> tables;
  database.query(R"(
      SELECT list.name, sql, NOT wr FROM pragma_table_list AS list JOIN sqlite_schema USING (name)
      WHERE schema = 'main' AND list.type = 'table'
        AND 'checksum' IN (SELECT name FROM pragma_table_info(list.name)))",
                 {},
                 [&](Row& row) { tables.push_back({row.text(), row.text(), row.integer() != 0}); });
  for (Table& table : tables) {
    database.query("SELECT name, pk FROM pragma_table_info(?) WHERE name != 'checksum'",
                   {table.name}, [&](Row& row) {
                     table.columns.push_back(row.text());
                     if (row.integer() > 0) {
                       table.key.push_back(table.columns.back());
                     }
                   });
    if (table.has_rowids) {
      table.key = {"rowid"};
    }
  }
  return tables;
}

}  // namespace

int add_checksum_functions(sqlite3* connection) {
  const auto add = [&](const char* name, int count, auto function) {
    return sqlite3_create_function(connection, name, count, SQLITE_UTF8, nullptr, function, nullptr,
                                   nullptr);
  };
  const int result = add("row_hash", -1, row_hash);
  return result != SQLITE_OK ? result : add("require_intact", 2, require_intact);
}

ChecksumScripts::ChecksumScripts(Database& database) {
  for (const Table& table : tables_with_checksums(database)) {
    const std::string set_all =
        fmt::format("UPDATE {} SET checksum = {}", table.name, table.hash(""));
    const std::string set_new = fmt::format("{} WHERE ({}) = (NEW.{})", set_all,
                                            join(table.key, ", "), join(table.key, ", NEW."));
    compute += set_all + ";";
    verify += fmt::format("SELECT count({}) FROM {};", table.check(""), table.name);
    // The view checks in a column and not in a WHERE clause. SQLite would substitute the constants
    // of a query's filter into such a clause, and so hash the wrong values for the rows that the
    // filter drops. The check before an update keeps a damaged row from getting a new, valid
    // checksum.
    install +=
        fmt::format(R"(
        CREATE TEMP VIEW checked_{0} AS SELECT *{1}, {2} AS intact FROM {0};
        CREATE TEMP TRIGGER {0}_inserted AFTER INSERT ON {0} BEGIN {3}; END;
        CREATE TEMP TRIGGER {0}_updating BEFORE UPDATE OF {4} ON {0} BEGIN SELECT {5}; END;
        CREATE TEMP TRIGGER {0}_updated AFTER UPDATE OF {4} ON {0} BEGIN {3}; END;)",
                    table.name, table.has_rowids ? ", rowid AS position" : "", table.check(""),
                    set_new, join(table.columns, ", "), table.check("OLD."));
  }
}

}  // namespace hutch
