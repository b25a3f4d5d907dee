#pragma once

#include <atomic>
#include <concepts>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/fair_semaphore.h"
#include "base/file.h"
#include "hutch/error.h"
#include "service/fleet/times.h"

struct sqlite3;
struct sqlite3_stmt;

namespace hutch {

// A value for a placeholder of a statement. It borrows its text. A time is stored as milliseconds.
struct SqlValue {
  // NOLINTBEGIN(*-explicit-*): a value is written as itself.
  SqlValue() = default;
  SqlValue(std::string_view text) : value(text) {}
  SqlValue(const std::string& text) : value(std::string_view(text)) {}
  SqlValue(double number) : value(number) {}
  template <std::integral Integer>
  SqlValue(Integer number) : value(static_cast<int64_t>(number)) {}
  template <typename Clock, typename Duration>
  SqlValue(std::chrono::time_point<Clock, Duration> time)
      : SqlValue(time.time_since_epoch() / std::chrono::milliseconds(1)) {}
  template <typename T>
  SqlValue(const std::optional<T>& maybe) : SqlValue(maybe ? SqlValue(*maybe) : SqlValue()) {}
  // NOLINTEND(*-explicit-*)

  std::variant<std::monostate, int64_t, double, std::string_view> value;
};
using SqlValues = std::vector<SqlValue>;

// One row of a result. Each call reads the next column, and a NULL reads as zero or empty.
class Row {
 public:
  explicit Row(sqlite3_stmt* statement) : statement_(statement) {}

  int64_t integer();
  double number();
  std::string text();
  template <typename TimePoint = Time>
  TimePoint time() {
    return TimePoint(std::chrono::milliseconds(integer()));
  }
  std::optional<double> optional_number();
  std::optional<std::string> optional_text();

 private:
  bool skip_null();

  sqlite3_stmt* statement_;
  int column_ = 0;
};

class DamagedDatabase : public Error {
 public:
  explicit DamagedDatabase(const std::string& message) : Error(ErrorCode::kInternal, message) {}
};

// One SQLite connection, safe from many threads. A commit survives the death of this process at
// once, but survives a power cut only after the next sync(). So only the callers that need
// durability wait for the disk.
//
// Read a table that has a column `checksum` through its view checked_TABLE, and select `intact`
// too. See row_checksums.h.
class Database {
 public:
  // Script N leads from version N to the next, so the number of scripts is the current version.
  using Migrations = std::span<const std::string_view>;

  // Without a path the database is in memory. Throws if the file is damaged, or a newer Hutch wrote
  // it.
  Database(const std::optional<Path>& path, Migrations migrations);
  // Opens another process's database as it is, of any version, for query() on its plain tables.
  struct ReadOnly {};
  Database(const Path& path, ReadOnly);
  ~Database();

  // Returns the number of rows changed.
  int execute(std::string_view sql, const SqlValues& values = {});
  void query(std::string_view sql, const SqlValues& values, const std::function<void(Row&)>& visit);
  // All or nothing. Transactions may nest.
  void transaction(const std::function<void()>& work);

  // For queries that may take long. `work` gets a second connection, which sees the database as it
  // is at the first query, and holds up nothing but checkpoints. Readers take turns. Do not call
  // this from inside a transaction.
  void read_apart(const std::string& reader, const std::function<void(Database&)>& work);

  // Writes all of it, as this connection sees it, to a new file. Call it through read_apart().
  void copy_to(const Path& path);

  // Makes every commit so far durable. Other threads go on meanwhile.
  void sync();
  bool needs_sync() const { return has_unsynced_commits_ || log_is_suspect_; }

  // The same, but also moves the commits from the write-ahead log into the main file, while other
  // threads wait. They are safer there: SQLite takes a damaged frame for the end of the log, and
  // silently drops the commits after it.
  void checkpoint();
  bool has_long_log() const;

  // Reads the whole database, and throws if any of it is damaged.
  void verify();

 private:
  using Connection = std::unique_ptr<sqlite3, int (*)(sqlite3*)>;
  using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

  void connect(int flags);
  void migrate(Migrations migrations);
  void move_log_into_database();
  void set_log_is_suspect(bool is_suspect);
  int64_t single_integer(std::string_view sql);
  void run_script(const std::string& script);
  sqlite3_stmt* prepared(std::string_view sql);
  void check_result(int result) const;
  [[noreturn]] void fail_damaged(std::string_view reason) const;

  std::string name_;

  // Guards the connection and its statements, and is held through a transaction.
  std::recursive_mutex mutex_;
  Connection connection_;
  std::map<std::string, Statement, std::less<>> statements_;
  std::atomic<int> log_pages_ = 0;

  // Lets one sync or checkpoint run at a time. It is taken before mutex_, so call neither from
  // inside a transaction.
  std::mutex sync_mutex_;
  Fd log_file_;
  std::atomic<bool> has_unsynced_commits_ = false;
  // Whether a sync of the write-ahead log has failed since the log was last emptied.
  std::atomic<bool> log_is_suspect_ = false;

  // Guards reader_. A checkpoint takes a turn too, before sync_mutex_.
  FairSemaphore reader_turns_{1};
  std::unique_ptr<Database> reader_;
};

}  // namespace hutch
