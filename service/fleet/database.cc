#include "service/fleet/database.h"

#include <sqlite3.h>

#include "base/fail.h"
#include "base/text.h"
#include "service/fleet/row_checksums.h"

namespace hutch {
namespace {

// SQLite's own threshold for an automatic checkpoint.
constexpr int kCheckpointPages = 1000;
// An operator's sqlite3 shell may hold a lock for a moment.
constexpr int kBusyTimeoutMs = 5000;

// A checkpoint raises the first count, which it moves into the main file, and then the second,
// which stays in the write-ahead log. So if the second is ahead, the main file is an older copy
// than the one that the log belongs to, and their pages do not fit together.
constexpr const char* kCheckpointCounts = R"(
    CREATE TABLE IF NOT EXISTS checkpoints_begun AS SELECT 0 AS count;
    CREATE TABLE IF NOT EXISTS checkpoints_ended AS SELECT 0 AS count)";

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

void Database::connect(int flags) {
  sqlite3* connection = nullptr;
  const int result =
      sqlite3_open_v2(name_.c_str(), &connection, flags | SQLITE_OPEN_NOMUTEX, nullptr);
  connection_.reset(connection);
  check_result(result);
  sqlite3_busy_timeout(connection, kBusyTimeoutMs);
}

Database::Database(const Path& path, ReadOnly)
    : name_(path), connection_(nullptr, sqlite3_close_v2) {
  connect(SQLITE_OPEN_READONLY);
}

Database::Database(const std::optional<Path>& path, Migrations migrations)
    : name_(path ? path->string() : ":memory:"), connection_(nullptr, sqlite3_close_v2) {
  connect(SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);
  sqlite3* const connection = connection_.get();
  check_result(add_checksum_functions(connection));
  // If the checks below refuse the file, closing it must not checkpoint: leave it and its log as
  // they are.
  sqlite3_db_config(connection, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);

  // This hook takes the place of automatic checkpoints, which would sync in some caller's commit.
  const auto after_commit = [](void* self, sqlite3*, const char*, int log_pages) {
    static_cast<Database*>(self)->log_pages_ = log_pages;
    static_cast<Database*>(self)->has_unsynced_commits_ = true;
    return SQLITE_OK;
  };
  sqlite3_wal_hook(connection, after_commit, this);
  run_script(
      "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON; "
      "PRAGMA temp_store = MEMORY");
  migrate(migrations);
  run_script(ChecksumScripts(*this).install);
  if (!path) {
    return;
  }
  run_script(kCheckpointCounts);
  if (single_integer("SELECT count FROM checkpoints_ended") >
      single_integer("SELECT count FROM checkpoints_begun")) {
    fail_damaged("it is older than its write-ahead log");
  }
  // SQLite keeps no locks on this file, so a descriptor of our own cannot disturb them.
  log_file_ = open_file(name_ + "-wal", O_RDONLY);
  sync_directory(path->parent_path());
  try {
    checkpoint();
  } catch (const Error&) {
    // The service must start even on a full disk. But the last service may have failed to sync this
    // log, so do not rely on it.
    set_log_is_suspect(true);
  }
}

Database::~Database() = default;

void Database::migrate(Migrations migrations) {
  const auto found = static_cast<size_t>(single_integer("PRAGMA user_version"));
  if (found > migrations.size()) {
    fail(ErrorCode::kUnsupported,
         "{} has version {}, and this Hutch knows versions up to {}: run the newer Hutch that "
         "wrote it",
         name_, found, migrations.size());
  }
  verify();
  for (size_t version = found; version < migrations.size(); ++version) {
    transaction([&] {
      run_script(fmt::format("{}; PRAGMA user_version = {}", migrations[version], version + 1));
      run_script(ChecksumScripts(*this).compute);
    });
  }
}

void Database::verify() {
  const std::scoped_lock lock(mutex_);
  sqlite3_db_release_memory(connection_.get());
  std::string verdict;
  query("PRAGMA main.integrity_check(1)", {}, [&](Row& row) { verdict = row.text(); });
  if (verdict != "ok") {
    fail_damaged(verdict);
  }
  run_script(ChecksumScripts(*this).verify);
}

int64_t Database::single_integer(std::string_view sql) {
  int64_t value = 0;
  query(sql, {}, [&](Row& row) { value = row.integer(); });
  return value;
}

int Database::execute(std::string_view sql, const SqlValues& values) {
  const std::scoped_lock lock(mutex_);
  query(sql, values, [](Row&) {});
  return sqlite3_changes(connection_.get());
}

void Database::query(std::string_view sql, const SqlValues& values,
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

void Database::read_apart(const std::string& reader, const std::function<void(Database&)>& work) {
  if (!log_file_) {
    transaction([&] { work(*this); });  // No other connection can reach a database in memory.
    return;
  }
  const FairSemaphore::Turn turn = reader_turns_.wait(reader);
  if (!reader_) {
    auto second = std::make_unique<Database>(name_, ReadOnly());
    second->check_result(add_checksum_functions(second->connection_.get()));
    second->run_script("PRAGMA temp_store = MEMORY;" + ChecksumScripts(*second).install);
    reader_ = std::move(second);
  }
  reader_->transaction([&] { work(*reader_); });
}

void Database::copy_to(const Path& path) {
  open_file(path, O_WRONLY | O_CREAT | O_EXCL);
  sqlite3* opened = nullptr;
  const int result = sqlite3_open_v2(path.c_str(), &opened, SQLITE_OPEN_READWRITE, nullptr);
  const Connection copy(opened, sqlite3_close_v2);
  const std::scoped_lock lock(mutex_);
  sqlite3_backup* const backup =
      result == SQLITE_OK ? sqlite3_backup_init(opened, "main", connection_.get(), "main")
                          : nullptr;
  const int copied = backup ? sqlite3_backup_step(backup, -1) : sqlite3_errcode(opened);
  sqlite3_backup_finish(backup);
  if (copied != SQLITE_DONE) {
    fail(copied == SQLITE_FULL ? ErrorCode::kNoSpace : ErrorCode::kInternal, "cannot copy {}: {}",
         name_, sqlite3_errstr(copied));
  }
}

// This is the sync that synchronous=FULL adds to each commit (sqlite.org/pragma.html), made outside
// the connection's lock.
void Database::sync() {
  std::unique_lock lock(sync_mutex_);
  if (log_is_suspect_) {
    lock.unlock();
    checkpoint();
    return;
  }
  if (!has_unsynced_commits_.exchange(false)) {
    return;
  }
  try {
    sync_file(log_file_.get());
  } catch (const Error& error) {
    set_log_is_suspect(true);
    fail(error.code(), "{}-wal: {}", name_, error.what());
  }
}

void Database::checkpoint() {
  const FairSemaphore::Turn no_reader = reader_turns_.wait("");
  const std::scoped_lock lock(sync_mutex_);
  if (log_file_) {
    move_log_into_database();
  }
}

bool Database::has_long_log() const {
  return log_pages_ >= kCheckpointPages;
}

// Linux reports a failed write-back once, and marks the pages clean, so a second fsync succeeds
// with nothing written. Only a checkpoint makes such commits durable, since it writes them again,
// to the main file.
void Database::move_log_into_database() {
  const std::scoped_lock lock(mutex_);
  if (log_is_suspect_) {
    verify();  // The kernel may have dropped those pages since.
  }
  execute("UPDATE checkpoints_begun SET count = count + 1");
  // Truncate the log. If its frames stayed and a later one were damaged, SQLite would replay the
  // earlier ones over the newer main file.
  const int result = sqlite3_wal_checkpoint_v2(connection_.get(), "main",
                                               SQLITE_CHECKPOINT_TRUNCATE, nullptr, nullptr);
  if (result == SQLITE_BUSY) {
    fail(ErrorCode::kUnavailable, "cannot write {}: another program is reading it. End that one",
         name_);
  }
  try {
    check_result(result);
    sync_file(log_file_.get());
  } catch (const Error&) {
    set_log_is_suspect(true);
    throw;
  }
  set_log_is_suspect(false);
  // The first commit after a checkpoint syncs the log's new header. Make that commit here, so that
  // no caller's commit waits for the sync.
  execute("UPDATE checkpoints_ended SET count = (SELECT count FROM checkpoints_begun)");
  has_unsynced_commits_ = false;
}

void Database::set_log_is_suspect(bool is_suspect) {
  const std::scoped_lock lock(mutex_);
  log_is_suspect_ = is_suspect;
  // Do not checkpoint a suspect log on close: a checkpoint copies frames without verifying their
  // checksums, whereas the next open verifies them.
  sqlite3_db_config(connection_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, is_suspect ? 1 : 0,
                    nullptr);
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
    fail_damaged(reason);
  }
  fail(ErrorCode::kInternal, "cannot use {}: {}", name_, escape(reason));
}

void Database::fail_damaged(std::string_view reason) const {
  throw DamagedDatabase(fmt::format(
      "cannot use {0}: {1}. With the service stopped, move it and {0}-wal away. Put a backup in "
      "its place, or the service recovers its sandboxes, snapshots and volumes without their names",
      name_, escape(reason)));
}

}  // namespace hutch
