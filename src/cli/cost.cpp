#include <algorithm>

#include "base/format.hpp"
#include "base/terminal.hpp"
#include "cli/command.hpp"
#include "hlo/cost/summary.hpp"
#include "hlo/module_file.hpp"
#include "report/cost_report.hpp"

namespace wg::cli {
namespace {

template <typename Enum>
std::vector<std::string_view> choices_of() {
  constexpr auto kNames = enum_names(Enum{});
  return {kNames.begin(), kNames.end()};
}

template <typename Enum>
std::optional<Enum> chosen(const Arguments& arguments, std::string_view option) {
  const std::optional<std::string> name = arguments.text(option);
  constexpr auto kNames = enum_names(Enum{});
  return name ? std::optional(static_cast<Enum>(std::ranges::find(kNames, *name) - kNames.begin())) : std::nullopt;
}

int run_cost(const Arguments& arguments) {
  const hlo::CostModel model = *chosen<hlo::CostModel>(arguments, "model");
  const auto top = static_cast<size_t>(*arguments.integer("top", 1, INT32_MAX));
  hlo::ModuleFile file = hlo::read_module_file(arguments.operands[0]);
  if (file.modules.empty()) throw Error(wg::format("{} is StableHLO", file.name), "Give HLO text or a proto.");
  if (arguments.has("module")) file.modules = {hlo::choose_module(file, arguments.text("module"))};
  std::vector<ModuleCost> costs;
  for (const auto& module : file.modules) {
    costs.push_back(
        hlo::summarize_cost(*module, hlo::analyze_cost(*module, model), chosen<hlo::GroupBy>(arguments, "by")));
    for (const std::string& note : costs.back().notes) print_warning(note);
  }
  if (arguments.enabled("json")) {
    print(report::cost_json(costs));
    return kExitOk;
  }
  for (const ModuleCost& cost : costs) {
    print((&cost == &costs.front() ? "" : "\n") + report::cost_text(cost, Terminal::standard_output(), top));
  }
  return kExitOk;
}

}  // namespace

Command cost_command() {
  return {
      .name = "cost",
      .summary = "Count the flops, transcendentals and bytes of an HLO module",
      .operands = "FILE",
      .min_operands = 1,
      .max_operands = 1,
      .options = {{"model", "NAME", "What to count", "executed", choices_of<hlo::CostModel>()},
                  {"by", "KEY", "Break the total down", "", choices_of<hlo::GroupBy>()},
                  {"top", "N", "Rows to show in each list; --json has them all", "20"},
                  {"module", "NAME", "One of several modules in the file, by name or by number from 1"},
                  kJsonOption},
      .details = R"(FILE is HLO text, an HLO proto or snapshot, or StableHLO; '-' is standard input.

Models:
  executed  What the device has to do: library calls priced, loops times their trips, collectives with their bytes
  xla       XLA's generic analysis, as jaxlib gives it: a custom call is -1 and a loop runs once
  xla-gpu   XLA's GPU analysis, as 'compute_cost --gpu' gives it: elementwise work is in clock cycles)",
      .run = run_cost,
  };
}

}  // namespace wg::cli
