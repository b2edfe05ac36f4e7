#include "report/reproducer_text.hpp"

#include <algorithm>

#include "base/units.hpp"
#include "report/comparison_text.hpp"
#include "report/paragraph.hpp"
#include "report/table.hpp"

namespace wg::report {

std::string reproducers_text(std::span<const Reproducer> reproducers, const Terminal& terminal) {
  Table table{.columns = {{"Instruction", Align::kLeft, true, true},
                          {"Op", Align::kLeft, true},
                          {"Source", Align::kLeft, true},
                          {"In module", kRight},
                          {"Alone", kRight},
                          {"Change", kRight},
                          {"Cache"},
                          {"File", Align::kLeft, true}},
              .drop_order = {"Op", "Source", "File"}};
  const auto duration = [](std::optional<double> ns) { return ns ? format_duration(*ns) : ""; };
  std::string remarks;
  for (const Reproducer& each : reproducers) {
    const std::string source = each.source.value_or("");
    table.rows.push_back({each.instruction, each.op, source.substr(source.rfind('/') + 1), duration(each.in_module_ns),
                          each.error ? Cell("failed", Style::kBad) : Cell(duration(each.alone_ns)),
                          each.matches ? Cell(format_change(*each.alone_ns / *each.in_module_ns),
                                              *each.matches ? Style::kPlain : Style::kWarning)
                                       : Cell(),
                          each.cache.value_or(""), each.file.value_or("")});
    if (each.error || !each.reasons.empty())
      remarks += paragraph(
          each.instruction + ": " + replace_all(each.error.value_or(join(each.reasons, "; ") + "."), "\n", " "),
          terminal, "");
  }
  table.drop_empty_columns();
  const auto compared =
      std::ranges::count_if(reproducers, [](const Reproducer& each) { return each.matches.has_value(); });
  const std::string conclusion = compared == 0 ? ""
                                               : wg::format("{} of {} within 10% of the time in the module.\n\n",
                                                            std::ranges::count(reproducers, true, &Reproducer::matches),
                                                            plural(compared, "reproducer is", "reproducers are"));
  return conclusion + to_terminal(table, terminal) + (remarks.empty() ? "" : "\n" + remarks);
}

}  // namespace wg::report
