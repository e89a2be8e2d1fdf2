#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

struct sqlite3;
struct sqlite3_stmt;

namespace roost::store {

/// Its message names the store's folder, and is a sentence without the full stop.
struct DiskFull : std::runtime_error {
  explicit DiskFull(const std::string& store_path);
};

/// What is on disk is not what was written. Its message is a sentence without the full stop.
struct Damaged : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// One execution of a statement.
class Rows {
 public:
  explicit Rows(sqlite3_stmt* statement) : statement_{statement} {}

  void bind(int position, std::int64_t number);
  /// Copies the bytes.
  void bind(int position, std::string_view bytes);

  /// Moves to the next row, if there is one.
  bool next();
  std::int64_t integer(int column) const;
  /// Good until the next row.
  std::string_view bytes(int column) const;

 private:
  struct Reset {
    void operator()(sqlite3_stmt* statement) const;
  };
  std::unique_ptr<sqlite3_stmt, Reset> statement_;
};

/// An SQLite connection. Every failure throws std::runtime_error, naming the file.
class Database {
 public:
  explicit Database(const std::string& path);

  /// Otherwise closing copies the write-ahead log into the file.
  void leave_as_found(bool whether);

  /// Runs any number of statements.
  void script(const std::string& sql);

  /// Commits what `write` does, or else throws and leaves nothing of it.
  void transact(const std::function<void()>& write);

  /// `sql` must be a literal: it is compiled once, and found again by its address.
  template <typename... Values>
  Rows query(const char* sql, const Values&... values) {
    Rows rows{prepared(sql)};
    [[maybe_unused]] int position = 0;
    (rows.bind(++position, values), ...);
    return rows;
  }

  template <typename... Values>
  void run(const char* sql, const Values&... values) {
    query(sql, values...).next();
  }

 private:
  struct Close {
    void operator()(sqlite3* connection) const;
    void operator()(sqlite3_stmt* statement) const;
  };

  sqlite3_stmt* prepared(const char* sql);

  std::unique_ptr<sqlite3, Close> connection_;
  std::map<const char*, std::unique_ptr<sqlite3_stmt, Close>> statements_;
};

}  // namespace roost::store
