#include "store/database.h"

#include <cerrno>
#include <filesystem>

#include <fmt/core.h>
#include <sqlite3.h>

namespace roost::store {
namespace {

void check(int result, sqlite3* connection) {
  if (result == SQLITE_OK || result == SQLITE_ROW || result == SQLITE_DONE) return;
  const int cause =
      result == SQLITE_IOERR || result == SQLITE_CANTOPEN ? sqlite3_system_errno(connection) : 0;
  if (result == SQLITE_FULL || cause == ENOSPC || cause == EDQUOT)
    throw DiskFull{sqlite3_db_filename(connection, "main")};
  if (result == SQLITE_CORRUPT || result == SQLITE_NOTADB) {
    sqlite3_db_config(connection, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
    throw Damaged{fmt::format("the store is damaged: {}", sqlite3_errstr(result))};
  }
  throw std::runtime_error{
      fmt::format("the store '{}': {}", sqlite3_db_filename(connection, "main"), sqlite3_errmsg(connection))};
}

void check(int result, sqlite3_stmt* statement) { check(result, sqlite3_db_handle(statement)); }

}  // namespace

DiskFull::DiskFull(const std::string& store_path)
    : std::runtime_error{fmt::format("the disk of {} is full", store_path.substr(0, store_path.rfind('/')))} {
}

void Rows::Reset::operator()(sqlite3_stmt* statement) const {
  sqlite3_reset(statement);
  sqlite3_clear_bindings(statement);
}

void Rows::bind(int position, std::int64_t number) {
  check(sqlite3_bind_int64(statement_.get(), position, number), statement_.get());
}

void Rows::bind(int position, std::string_view bytes) {
  const char* data = bytes.empty() ? "" : bytes.data();  // A null pointer would bind NULL.
  // NOLINTNEXTLINE(performance-no-int-to-ptr): SQLite's own macro.
  check(sqlite3_bind_blob64(statement_.get(), position, data, bytes.size(), SQLITE_TRANSIENT),
        statement_.get());
}

bool Rows::next() {
  const int result = sqlite3_step(statement_.get());
  check(result, statement_.get());
  return result == SQLITE_ROW;
}

std::int64_t Rows::integer(int column) const { return sqlite3_column_int64(statement_.get(), column); }

std::string_view Rows::bytes(int column) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_.get(), column));
  return {data, static_cast<std::size_t>(sqlite3_column_bytes(statement_.get(), column))};
}

void Database::Close::operator()(sqlite3* connection) const { sqlite3_close(connection); }
void Database::Close::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

Database::Database(const std::string& path) {
  sqlite3* opened = nullptr;
  const int result = sqlite3_open_v2(
      path.c_str(), &opened, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr);
  connection_.reset(opened);
  if (result != SQLITE_OK) {
    throw std::runtime_error{fmt::format("the store '{}': {}", path, sqlite3_errstr(result))};
  }
  sqlite3_busy_timeout(opened, 5000);  // A daemon that was killed drops its locks one by one.
}

void Database::leave_as_found(bool whether) {
  sqlite3_db_config(connection_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, whether ? 1 : 0, nullptr);
}

void Database::script(const std::string& sql) {
  check(sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr), connection_.get());
}

void Database::transact(const std::function<void()>& write) {
  const std::filesystem::path log = std::string{sqlite3_db_filename(connection_.get(), "main")} + "-wal";
  std::error_code has_no_log;
  const std::uintmax_t log_bytes = std::filesystem::file_size(log, has_no_log);
  run("BEGIN");
  try {
    write();
    run("COMMIT");
  } catch (const std::exception&) {
    if (sqlite3_get_autocommit(connection_.get()) == 0) run("ROLLBACK");
    // SQLite leaves the pages that did fit in its write-ahead log, and they would keep the disk full.
    if (!has_no_log && std::filesystem::file_size(log) > log_bytes)
      std::filesystem::resize_file(log, log_bytes);
    throw;
  }
}

sqlite3_stmt* Database::prepared(const char* sql) {
  auto& statement = statements_[sql];
  if (!statement) {
    sqlite3_stmt* compiled = nullptr;
    check(sqlite3_prepare_v2(connection_.get(), sql, -1, &compiled, nullptr), connection_.get());
    statement.reset(compiled);
  }
  return statement.get();
}

}  // namespace roost::store
