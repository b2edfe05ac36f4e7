#include "analysis/roofline.hpp"
#include "base/format.hpp"
#include "base/terminal.hpp"
#include "cli/commands/options.hpp"
#include "hlo/cost/summary.hpp"
#include "hlo/diff/diff.hpp"
#include "hlo/dump_folder.hpp"
#include "hlo/module_file.hpp"
#include "model/comparison_json.hpp"
#include "report/cost_report.hpp"
#include "report/module_diff_text.hpp"
#include "workloads/hlo/stablehlo.hpp"

namespace wg::cli {
namespace {

template <typename Enum>
std::vector<std::string_view> choices_of() {
  constexpr auto kNames = enum_names(Enum{});
  return {kNames.begin(), kNames.end()};
}

Roofline roofline_from(const hlo::Module& module, const Arguments& arguments) {
  const Timeline timeline = read_trace_option(arguments);
  if (timeline.devices.empty())
    throw Error(wg::format("{} has no work on a GPU", *arguments.text("trace")), "Give the trace of a run on a GPU.");
  Roofline roofline = analysis::join_roofline(module, timeline);
  if (!module.is_scheduled)
    print_warning("kernels are named after the optimised module; give the dump that ends in after_optimizations.txt");
  if (roofline.time_ns == 0) print_warning(wg::format("the trace has no work of a module called '{}'", module.name));
  return roofline;
}

int run_diff(const Arguments& arguments) {
  for (const std::string_view option : {"model", "trace", "by"}) {
    if (!arguments.has(option)) continue;
    throw Error(wg::format("--{} is for one module", option),
                "Leave it out. To rank what differs by its time, give two results to 'warpgauge compare'.");
  }
  const auto before =
      workloads::read_compiled_module(arguments.operands[0], arguments.text("module"), arguments.text("plugin"));
  const auto after =
      workloads::read_compiled_module(arguments.operands[1], arguments.text("module"), arguments.text("plugin"));
  const ModuleDiff diff = hlo::diff_modules({*before}, {*after});
  print(arguments.enabled("json")
            ? diff_json(diff)
            : report::diff_text(diff, {rows_to_show(arguments), true}, Terminal::standard_output(), ""));
  return kExitOk;
}

int run_cost(const Arguments& arguments) {
  if (arguments.operands.size() == 2) return run_diff(arguments);
  const hlo::CostModel model = *arguments.choice<hlo::CostModel>("model");
  const size_t top = rows_to_show(arguments);
  Path path = arguments.operands[0];
  const bool is_dump = is_folder(path);
  if (is_dump) {
    const hlo::DumpFolder dump = hlo::modules_by_cost(path, model);
    for (const std::string& warning : dump.warnings_for(arguments.text("module"))) print_warning(warning);
    if (!arguments.has("module") && !arguments.has("by") && !arguments.has("trace")) {
      print(arguments.enabled("json") ? report::cost_json(dump.modules)
                                      : report::module_list_text(dump.modules, Terminal::standard_output(), top));
      return kExitOk;
    }
    path = dump.choose(arguments.text("module"));
    if (arguments.has("trace")) path = hlo::optimized_dump_beside(path);
    print_note(wg::format("Taking {}.", path.string()));
  }
  hlo::ModuleFile file = workloads::read_as_hlo(path, arguments.text("plugin"));
  if (!is_dump && (arguments.has("module") || arguments.has("trace")))
    file.modules = {hlo::choose_module(file, arguments.text("module"))};
  std::vector<ModuleCost> costs;
  for (const auto& module : file.modules) {
    costs.push_back(
        hlo::summarize_cost(*module, hlo::analyze_whole_cost(*module, model), arguments.choice<hlo::GroupBy>("by")));
    for (const std::string& note : costs.back().notes) print_warning(note);
  }
  if (arguments.has("trace")) costs[0].roofline = roofline_from(*file.modules[0], arguments);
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
      .summary = "Count the flops and bytes of an HLO module, or list what differs between two",
      .operands = "[OLD] FILE",
      .min_operands = 1,
      .max_operands = 2,
      .reads = {Content::kModule},
      .options = {{"model", "", "What to count", "executed", choices_of<hlo::CostModel>()},
                  trace_option("A trace of this optimised module, for a roofline of each kernel"),
                  kModuleOption,
                  kPluginOption,
                  in_section("Output", {"by", "", "Break the total down (default: only the total)", "",
                                        choices_of<hlo::GroupBy>()}),
                  {"top", "N", "Rows in each table; 0 for all", "20"},
                  kJsonOption},
      .details =
          {"FILE is HLO text, an HLO proto or snapshot, or StableHLO or a jax.export, which a plugin or jaxlib reads. "
           "Of a folder from "
           "--xla_dump_to, the modules are listed by cost; --by and --trace take the costliest, or that of --module.",
           "The model 'executed' counts what the device has to do: library calls priced, loops times their trips, "
           "collectives with their bytes. 'xla' is XLA's generic analysis, as jaxlib gives it: a custom call is -1 "
           "and a loop runs once. 'xla-gpu' is XLA's GPU analysis, as its compute_cost --gpu gives it: elementwise "
           "work is in clock cycles.",
           "With OLD, FILE is the new module. Their instructions are matched by source and structure, and those that "
           "came, went, split, merged or changed are ranked by their cost. Of a dump folder this takes the optimised "
           "module."},
      .examples = {"warpgauge cost module.hlo --by op", "warpgauge cost module.after_optimizations.txt --trace logdir",
                   "warpgauge cost old.hlo new.hlo"},
      .run = run_cost,
  };
}

}  // namespace wg::cli
