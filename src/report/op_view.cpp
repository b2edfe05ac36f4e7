#include "report/op_view.hpp"

#include <algorithm>

#include "base/units.hpp"
#include "model/kernel_name.hpp"
#include "report/figures.hpp"
#include "report/paragraph.hpp"
#include "report/roofline_table.hpp"

namespace wg::report {

Table op_table(const OpTable& ops, size_t top) {
  return ops.priced_from == "hlo" ? roofline_table(group_alike(ops.rows), "Instruction", top)
                                  : roofline_table(ops.rows, "Op", top);
}

Table unpriced_table(const OpTable& ops, size_t top) {
  std::vector<std::pair<const UnattributedKernel*, bool>> entries;
  entries.reserve(ops.unpriced.size() + ops.unattributed.size());
  for (const UnattributedKernel& op : ops.unpriced) entries.emplace_back(&op, true);
  for (const UnattributedKernel& kernel : ops.unattributed) entries.emplace_back(&kernel, false);
  std::ranges::stable_sort(entries, std::greater(), [](const auto& entry) { return entry.first->time_ns; });
  Table table{{{"Time", kRight}, {"Count", kRight}, {"Why"}, {"Unpriced", Align::kLeft, true}}};
  for (size_t i = 0; i < std::min(top, entries.size()); ++i) {
    const auto [entry, is_op] = entries[i];
    table.rows.push_back({format_duration(entry->time_ns, 3), format_times(entry->count),
                          is_op ? "no rule or shapes" : "no op", is_op ? entry->name : short_kernel_name(entry->name)});
  }
  table.left_out = beyond(entries.size(), top);
  return table;
}

std::string ops_text(const OpTable& ops, size_t top, const Terminal& terminal) {
  constexpr size_t kUnpricedShown = 4;
  std::string text = paragraph(ops.sentence, terminal, "");
  if (ops.rows.empty()) return text;
  text += to_terminal_with_top(op_table(ops, top), terminal);
  if (const std::string peaks = describe_peaks(ops.rows); !peaks.empty()) text += paragraph(peaks, terminal, "");
  const Table unpriced = unpriced_table(ops, top == SIZE_MAX ? top : std::min(top, kUnpricedShown));
  return unpriced.rows.empty() ? text : text + "\n" + to_terminal_with_top(unpriced, terminal);
}

}  // namespace wg::report
