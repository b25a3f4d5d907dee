#include "sandbox/fleet/database.h"

#include <sqlite3.h>

#include "base/fail.h"

namespace hutch {
namespace {

// SQLite's own threshold for an automatic checkpoint.
constexpr int kCheckpointPages = 1000;
// An operator's sqlite3 shell may hold a lock for a moment.
constexpr int kBusyTimeoutMs = 5000;

struct Binder {
  sqlite3_stmt* statement;
  int index;

  int operator()(std::monostate) const { return sqlite3_bind_null(statement, index); }
  int operator()(int64_t number) const { return sqlite3_bind_int64(statement, index, number); }
  int operator()(double number) const { return sqlite3_bind_double(statement, index, number); }
  int operator()(std::string_view text) const {
    // A null pointer would bind NULL.
    const char* const data = text.empty() ? "" : text.data();
    return sqlite3_bind_text64(statement, index, data, text.size(), SQLITE_STATIC, SQLITE_UTF8);
  }
};

}  // namespace

int64_t Row::integer() {
  return sqlite3_column_int64(statement_, column_++);
}

double Row::number() {
  return sqlite3_column_double(statement_, column_++);
}

std::string Row::text() {
  const int column = column_++;
  const unsigned char* const data = sqlite3_column_text(statement_, column);
  return {data, data + sqlite3_column_bytes(statement_, column)};
}

Time Row::time() {
  return Time(std::chrono::milliseconds(integer()));
}

std::optional<double> Row::optional_number() {
  return skip_null() ? std::nullopt : std::optional(number());
}

std::optional<std::string> Row::optional_text() {
  return skip_null() ? std::nullopt : std::optional(text());
}

bool Row::skip_null() {
  if (sqlite3_column_type(statement_, column_) != SQLITE_NULL) {
    return false;
  }
  ++column_;
  return true;
}

Database::Database(const std::optional<Path>& path, Migrations migrations)
    : name_(path ? path->string() : ":memory:"),
      version_(migrations.size()),
      connection_(nullptr, sqlite3_close_v2) {
  sqlite3* connection = nullptr;
  const int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
  const int result = sqlite3_open_v2(name_.c_str(), &connection, flags, nullptr);
  connection_.reset(connection);
  check_result(result);
  sqlite3_busy_timeout(connection, kBusyTimeoutMs);

  // This hook takes the place of automatic checkpoints, which would sync in some caller's commit.
  const auto after_commit = [](void* self, sqlite3*, const char*, int log_pages) {
    static_cast<Database*>(self)->log_pages_ = log_pages;
    static_cast<Database*>(self)->has_unsynced_commits_ = true;
    return SQLITE_OK;
  };
  sqlite3_wal_hook(connection, after_commit, this);
  run_script("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON");
  migrate(migrations);

  if (path) {
    // SQLite keeps no locks on this file, so a descriptor of our own cannot disturb them.
    log_file_ = open_file(name_ + "-wal", O_RDONLY);
    sync();
    sync_directory(path->parent_path());
  }
}

Database::~Database() = default;

void Database::migrate(Migrations migrations) {
  size_t found = 0;
  query("PRAGMA user_version", {}, [&](Row& row) { found = static_cast<size_t>(row.integer()); });
  if (found > version_) {
    fail(ErrorCode::kUnsupported,
         "{} has version {}, and this Hutch knows versions up to {}: run the newer Hutch that "
         "wrote it",
         name_, found, version_);
  }
  is_new_ = found == 0;
  for (size_t version = found; version < version_; ++version) {
    transaction([&] {
      run_script(fmt::format("{}; PRAGMA user_version = {}", migrations[version], version + 1));
    });
  }
}

int Database::execute(std::string_view sql, SqlValues values) {
  const std::scoped_lock lock(mutex_);
  query(sql, values, [](Row&) {});
  return sqlite3_changes(connection_.get());
}

void Database::query(std::string_view sql, SqlValues values,
                     const std::function<void(Row&)>& visit) {
  const std::scoped_lock lock(mutex_);
  const Statement statement(prepared(sql), sqlite3_reset);
  int index = 0;
  for (const SqlValue& value : values) {
    check_result(std::visit(Binder{statement.get(), ++index}, value.value));
  }
  int result = sqlite3_step(statement.get());
  while (result == SQLITE_ROW) {
    Row row(statement.get());
    visit(row);
    result = sqlite3_step(statement.get());
  }
  check_result(result);
}

void Database::transaction(const std::function<void()>& work) {
  const std::scoped_lock lock(mutex_);
  const bool is_outermost = sqlite3_get_autocommit(connection_.get()) != 0;
  execute("SAVEPOINT work");
  try {
    work();
    execute("RELEASE work");
  } catch (...) {
    // After a full disk SQLite may have rolled back by itself, and then this fails harmlessly.
    const char* const undo = is_outermost ? "ROLLBACK" : "ROLLBACK TO work; RELEASE work";
    sqlite3_exec(connection_.get(), undo, nullptr, nullptr, nullptr);
    throw;
  }
}

// This is the sync that synchronous=FULL adds to each commit (sqlite.org/pragma.html), made outside
// the connection's lock.
void Database::sync() {
  const std::scoped_lock lock(sync_mutex_);
  if (!has_unsynced_commits_.exchange(false)) {
    return;
  }
  try {
    sync_file(log_file_.get());
  } catch (const Error&) {
    has_unsynced_commits_ = true;
    throw;
  }
}

void Database::checkpoint() {
  const std::scoped_lock lock(mutex_);
  if (log_pages_ < kCheckpointPages) {
    return;
  }
  // The first commit after a checkpoint syncs the log's new header. Let that be this one.
  run_script(fmt::format("PRAGMA wal_checkpoint; PRAGMA user_version = {}", version_));
}

void Database::run_script(const std::string& script) {
  check_result(sqlite3_exec(connection_.get(), script.c_str(), nullptr, nullptr, nullptr));
}

sqlite3_stmt* Database::prepared(std::string_view sql) {
  auto found = statements_.find(sql);
  if (found == statements_.end()) {
    sqlite3_stmt* statement = nullptr;
    check_result(sqlite3_prepare_v3(connection_.get(), sql.data(), static_cast<int>(sql.size()),
                                    SQLITE_PREPARE_PERSISTENT, &statement, nullptr));
    found = statements_.emplace(sql, Statement(statement, sqlite3_finalize)).first;
  }
  return found->second.get();
}

void Database::check_result(int result) const {
  if (result == SQLITE_OK || result == SQLITE_DONE) {
    return;
  }
  const char* const reason = sqlite3_errmsg(connection_.get());
  if (result == SQLITE_FULL) {
    fail(ErrorCode::kNoSpace, "cannot write {}: the host's disk is full", name_);
  }
  if (result == SQLITE_CORRUPT || result == SQLITE_NOTADB) {
    fail(ErrorCode::kMalformedData,
         "cannot use {}: {}. Restore it from a backup, or move it away: the service then takes up "
         "its sandboxes, snapshots and volumes without their names",
         name_, reason);
  }
  fail(ErrorCode::kInternal, "cannot use {}: {}", name_, reason);
}

}  // namespace hutch
