#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.hpp"
#include "base/files.hpp"

struct sqlite3;
struct sqlite3_stmt;

// Every failure is an Error that names the file.
namespace wg::sqlite {

struct Blob {
  std::string_view bytes;
};

class Statement;

class Database {
 public:
  enum class Open { kReadOnly, kExisting, kCreate };

  // Waits for another process's lock for up to two minutes.
  Database(const Path& path, Open open);

  // One or more statements without parameters or results.
  void execute(const char* sql);
  Statement prepare(std::string_view sql);
  Error failure() const;

 private:
  friend class Transaction;

  std::string name_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
};

// `for (statement.with(a, b); statement.next();) use(statement.integer(0));`
class Statement {
 public:
  // Starts again, with these values for the parameters.
  template <typename... Values>
  Statement& with(const Values&... values) {
    reset();
    [[maybe_unused]] int index = 0;
    (bind(++index, values), ...);
    return *this;
  }
  // False after the last row.
  bool next();

  bool is_null(int column) const;
  int64_t integer(int column) const;
  double real(int column) const;
  // Of text or a blob; valid until the next row.
  std::string_view bytes(int column) const;
  std::string text(int column) const { return std::string(bytes(column)); }

 private:
  friend class Database;
  Statement(const Database& database, sqlite3_stmt* handle);

  void reset();
  void check(int status) const;
  void bind(int index, int64_t value);
  void bind(int index, double value);
  void bind(int index, std::nullopt_t);
  template <typename Value>
  void bind(int index, const std::optional<Value>& value) {
    value ? bind(index, *value) : bind(index, std::nullopt);
  }
  void bind(int index, std::string_view text);
  void bind(int index, Blob blob);

  const Database* database_;
  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> handle_;
};

// Rolls back unless committed. A writer takes its lock at once, so two of them queue instead of deadlocking.
class Transaction {
 public:
  enum class Kind { kRead, kWrite };

  Transaction(Database& database, Kind kind);
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction();

  void commit();

 private:
  Database& database_;
  bool open_ = true;
};

}  // namespace wg::sqlite
