#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "base/terminal.hpp"

namespace wg::report {

enum class Align { kLeft, kRight };
constexpr Align kRight = Align::kRight;

struct Column {
  std::string title;
  Align align = Align::kLeft;
  // Cut, widest first, when the table is wider than the terminal.
  bool shrinks = false;
  // Names that the user chose: where the table must fit, they are wrapped as a last resort, and never cut.
  bool stays_whole = false;
};

struct Cell {
  Cell(std::string content = {}, Style look = Style::kPlain) : text(std::move(content)), style(look) {}
  Cell(const char* content) : Cell(std::string(content)) {}

  std::string text;
  Style style;
};

// Plain text in cells; each view escapes it in its own way.
struct Table {
  std::vector<Column> columns;
  std::vector<std::vector<Cell>> rows;
  // Patterns for the titles of the columns that go when the table must fit, least useful first. The others stay.
  std::vector<std::string_view> drop_order;
  // Rows that there was no room for. A line under the table counts them.
  size_t left_out = 0;

  // Removes the columns in which no row has any text.
  void drop_empty_columns();
};

inline size_t beyond(size_t count, size_t limit) { return count - std::min(count, limit); }

inline Column benchmark_column() { return {.title = "Benchmark", .shrinks = true, .stays_whole = true}; }

// An empty table with these titles.
Table right_aligned(std::initializer_list<const char*> titles);

// With a header line, unless every title is empty. Where the table must fit, long names are cut to 40% of the width,
// then columns go, and then the widest text is cut or wrapped. A name that would read like another is wrapped, not cut.
std::string to_terminal(const Table& table, const Terminal& terminal, std::string_view indent = {});

// How many rows to show, and whether the command has a --top that shows more.
struct RowLimit {
  size_t rows = 0;
  bool is_top = false;

  std::string to_terminal(const Table& table, const Terminal& terminal, std::string_view indent) const;
};

// For a table that --top may have cut: the line "and 5 more" also says how to see them.
std::string to_terminal_with_top(const Table& table, const Terminal& terminal, std::string_view indent = {});
std::string to_markdown(const Table& table);
std::string to_csv(const Table& table);

std::string escape_markdown(std::string_view text);
// Quotes where needed. Text that a spreadsheet would run as a formula gets a leading apostrophe, and control characters
// other than tabs and line endings are written as by printable().
std::string escape_csv(std::string_view text);

}  // namespace wg::report
