#include "report/table.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/text_width.hpp"
#include "base/workflow_commands.hpp"
#include "report/figures.hpp"

namespace wg::report {
namespace {

constexpr size_t kGap = 2;
constexpr size_t kNarrowestColumn = 24;
constexpr size_t kNarrowestLastResort = 8;

// The titles, then the rows, each as long as the columns.
std::vector<std::vector<Cell>> all_lines(const Table& table) {
  std::vector<std::vector<Cell>> lines(1);
  for (const Column& column : table.columns) lines[0].emplace_back(column.title, Style::kBold);
  for (const auto& row : table.rows) lines.emplace_back(row).resize(table.columns.size());
  return lines;
}

// A column that is shown.
struct Slot {
  size_t index;
  const Column* column;
  size_t width;
  // How far it gives way before a column is dropped.
  size_t least_width;
};

size_t total_width(const std::vector<Slot>& slots, size_t Slot::* width) {
  size_t total = 0;
  for (const Slot& slot : slots) total += slot.*width + kGap;
  return total - std::min(total, kGap);
}

void narrow_widest(std::vector<Slot>& slots, size_t room) {
  for (size_t total = total_width(slots, &Slot::width); total > room; --total) {
    Slot* widest = nullptr;
    for (Slot& slot : slots) {
      if (slot.width > slot.least_width && (widest == nullptr || slot.width > widest->width)) widest = &slot;
    }
    if (widest == nullptr) return;
    --widest->width;
  }
}

void fit(const Table& table, std::vector<Slot>& slots, size_t room) {
  const auto is_name = [&](const Slot& slot) {
    const auto drops = [&](std::string_view pattern) { return glob_match(pattern, slot.column->title); };
    return slot.column->shrinks && std::ranges::none_of(table.drop_order, drops);
  };
  const size_t name_room = room * 2 / 5 / std::max<size_t>(1, std::ranges::count_if(slots, is_name));
  for (Slot& slot : slots) {
    if (is_name(slot)) slot.least_width = std::clamp(name_room, slot.least_width, slot.width);
    if (slot.column->stays_whole) slot.least_width = slot.width;
  }
  for (const std::string_view pattern : table.drop_order) {
    if (total_width(slots, &Slot::least_width) <= room) break;
    std::erase_if(slots, [&](const Slot& slot) { return glob_match(pattern, slot.column->title); });
  }
  narrow_widest(slots, room);
  for (Slot& slot : slots) {
    if (slot.column->align == Align::kLeft) slot.least_width = kNarrowestLastResort;
  }
  narrow_widest(slots, room);
}

std::vector<Slot> lay_out(const Table& table, const std::vector<std::vector<Cell>>& lines, size_t room, bool must_fit) {
  std::vector<Slot> slots;
  for (size_t i = 0; i < table.columns.size(); ++i) {
    size_t width = 0;
    for (const auto& line : lines) width = std::max(width, display_width(line[i].text));
    const Column& column = table.columns[i];
    slots.push_back({i, &column, width, column.shrinks ? std::min(width, kNarrowestColumn) : width});
  }
  must_fit ? fit(table, slots, room) : narrow_widest(slots, room);
  return slots;
}

// What is left too wide gets wrapped.
void cut_cells(std::vector<std::vector<Cell>>& lines, const Slot& slot, bool must_fit) {
  if (!slot.column->shrinks || (must_fit && slot.column->stays_whole)) return;
  // For each cut text its whole, or nothing if it has several.
  std::map<std::string, std::string> wholes;
  for (const auto& line : lines) {
    const std::string& text = line[slot.index].text;
    if (!must_fit || display_width(text) <= slot.width) continue;
    std::string& whole = wholes.try_emplace(shorten(text, slot.width), text).first->second;
    if (whole != text) whole.clear();
  }
  for (auto& line : lines) {
    std::string cut = shorten(line[slot.index].text, slot.width);
    const auto whole = wholes.find(cut);
    if (whole == wholes.end() || !whole->second.empty()) line[slot.index].text = std::move(cut);
  }
}

// Removes what fits from the front of `text`, up to a space if there is one.
std::string take_fitting(std::string& text, size_t width) {
  if (display_width(text) <= width) return std::exchange(text, {});
  size_t end = 0;
  for (size_t used = 0, length = 0;; end += length) {
    length = utf8_length(std::string_view(text).substr(end));
    used += display_width(std::string_view(text).substr(end, length));
    if (used > width) break;
  }
  if (const size_t space = text.rfind(' ', end); space != std::string::npos && space > 0) end = space;
  // Not before the "::" of a C++ name, which would have to be escaped.
  if (end > 1 && text.compare(end, 2, "::") == 0) --end;
  while (end > 0 && utf8_length(std::string_view(text).substr(end)) == 0) --end;
  std::string front = text.substr(0, end);
  text = escape_workflow_commands(trim(std::string_view(text).substr(end)));
  return front;
}

std::string terminal_text(const Table& table, const Terminal& terminal, std::string_view indent, const char* hint) {
  if (table.columns.empty()) return {};
  auto lines = all_lines(table);
  if (std::ranges::all_of(lines[0], [](const Cell& title) { return title.text.empty(); })) lines.erase(lines.begin());
  // print() would escape them too, but only after the columns have been lined up.
  for (auto& line : lines) {
    for (Cell& cell : line) cell.text = escape_workflow_commands(printable(cell.text));
  }
  const size_t room = terminal.width - std::min(terminal.width, indent.size());
  const std::vector<Slot> slots = lay_out(table, lines, room, terminal.must_fit);
  for (const Slot& slot : slots) cut_cells(lines, slot, terminal.must_fit);

  std::string text;
  for (auto& line : lines) {
    do {
      std::string shown(indent);
      for (const Slot& slot : slots) {
        Cell& cell = line[slot.index];
        const std::string content = take_fitting(cell.text, slot.width);
        const size_t padding = slot.width - display_width(content);
        const size_t before = slot.column->align == Align::kRight ? padding : 0;
        shown.append(before, ' ').append(terminal.paint(content, cell.style)).append(padding - before + kGap, ' ');
      }
      text.append(shown, 0, shown.find_last_not_of(' ') + 1).append("\n");
    } while (std::ranges::any_of(slots, [&](const Slot& slot) { return !line[slot.index].text.empty(); }));
  }
  if (table.left_out > 0)
    text += wg::format("{}{}\n", indent, terminal.paint(more_rows(table.left_out) + hint, Style::kDim));
  return text;
}

std::string joined_line(const std::vector<Cell>& line, std::string (*escape)(std::string_view), std::string_view gap) {
  std::vector<std::string> escaped;
  escaped.reserve(line.size());
  for (const Cell& cell : line) escaped.push_back(escape(cell.text));
  return join(escaped, gap);
}

}  // namespace

void Table::drop_empty_columns() {
  for (auto& row : rows) row.resize(columns.size());
  for (size_t i = columns.size(); i-- > 0;) {
    if (std::ranges::any_of(rows, [i](const auto& row) { return !row[i].text.empty(); })) continue;
    columns.erase(columns.begin() + i);
    for (auto& row : rows) row.erase(row.begin() + i);
  }
}

Table right_aligned(std::initializer_list<const char*> titles) {
  Table table;
  for (const char* title : titles) table.columns.push_back({title, kRight});
  return table;
}

std::string RowLimit::to_terminal(const Table& table, const Terminal& terminal, std::string_view indent) const {
  return is_top ? to_terminal_with_top(table, terminal, indent) : report::to_terminal(table, terminal, indent);
}

std::string to_terminal_with_top(const Table& table, const Terminal& terminal, std::string_view indent) {
  return terminal_text(table, terminal, indent, kTopHint);
}

std::string to_terminal(const Table& table, const Terminal& terminal, std::string_view indent) {
  return terminal_text(table, terminal, indent, "");
}

std::string to_markdown(const Table& table) {
  std::string text;
  for (const auto& line : all_lines(table)) {
    const bool is_header = text.empty();
    text += "| " + joined_line(line, escape_markdown, " | ") + " |\n";
    if (!is_header) continue;
    for (const Column& column : table.columns) text += column.align == Align::kRight ? "|--:" : "|:--";
    text += "|\n";
  }
  return table.left_out > 0 ? wg::format("{}| {} |\n", text, more_rows(table.left_out)) : text;
}

std::string to_csv(const Table& table) {
  std::string text;
  for (const auto& line : all_lines(table)) text += joined_line(line, escape_csv, ",") + "\n";
  return text;
}

std::string escape_markdown(std::string_view text) {
  std::string escaped;
  for (const char c : printable(text)) {
    if (contains("\\`*_[]<>|~&$#!@", {&c, 1})) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

std::string escape_csv(std::string_view text) {
  // A spreadsheet may trim the field first.
  const auto starts_with_one_of = [](std::string_view part, std::string_view marks) {
    return part.find_first_of(marks) == 0;
  };
  const bool formula =
      (starts_with_one_of(text, "\t\r") || starts_with_one_of(trim(text), "=+-@")) && !parse_real(text);
  std::string field = formula ? "'" : "";
  while (!text.empty()) {
    const size_t end = std::min(text.size(), text.find_first_of("\t\r\n"));
    field.append(printable(text.substr(0, end))).append(text.substr(end, 1));
    text.remove_prefix(std::min(text.size(), end + 1));
  }
  if (field.find_first_of(",\"\r\n") == std::string::npos) return field;
  return '"' + replace_all(field, "\"", "\"\"") + '"';
}

}  // namespace wg::report
