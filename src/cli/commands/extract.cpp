#include <algorithm>
#include <set>

#include "base/format.hpp"
#include "base/interruption.hpp"
#include "base/terminal.hpp"
#include "cli/commands/options.hpp"
#include "extract/choosing.hpp"
#include "extract/reproducing.hpp"
#include "hlo/dump_folder.hpp"
#include "model/versioned_json.hpp"
#include "report/paragraph.hpp"
#include "report/reproducer_text.hpp"
#include "results/kept_module.hpp"
#include "results/load.hpp"
#include "workloads/hlo/launch_plan.hpp"
#include "workloads/hlo/stablehlo.hpp"

namespace wg::cli {
namespace {

extract::Origin origin_in_results(const Path& path, const Arguments& arguments) {
  Results results = results::load_run(path, results::Samples::kSkip);
  std::vector<Benchmark>& rows = results.benchmarks;
  std::erase_if(rows, [](const Benchmark& row) { return !row.artifacts.contains("optimized_hlo"); });
  if (rows.empty()) throw Error(wg::format("{} has kept no module", path.string()), "Run one with --out DIR.");
  std::vector<std::string> names;
  names.reserve(rows.size());
  for (const Benchmark& row : rows) names.push_back(row.name);
  if (const std::optional<std::string> pattern = arguments.text("filter")) {
    const bool is_name = std::ranges::count(names, *pattern) > 0;
    std::erase_if(rows, [&](const Benchmark& row) {
      return is_name ? row.name != *pattern : !contains(row.name, *pattern) && !glob_match(*pattern, row.name);
    });
  }
  if (rows.size() != 1) {
    throw Error(wg::format("extract takes one benchmark, and {} {}",
                           arguments.has("filter") ? "--filter leaves" : "these results have", rows.size()),
                "Choose with --filter from: " + shorten(join(names, ", "), 400));
  }
  std::optional<std::string> text = results::kept_module_text(path, rows[0]);
  if (!text) {
    throw Error(wg::format("{} is not beside {}", rows[0].artifacts.at("optimized_hlo"), path.string()),
                "Give the whole folder that 'warpgauge run --out' wrote.");
  }
  return {results::parse_kept_module(std::move(*text), rows[0], results.machine), rows[0], results.machine};
}

extract::Origin read_origin(const Arguments& arguments) {
  const Path path = arguments.operands[0];
  const bool is_results = path != "-" && contents::content_of(path) == Content::kResults;
  if (arguments.has(is_results ? "module" : "filter"))
    throw Error(is_results ? "--module is for a file of modules" : "--filter is for results",
                "Use the other of --filter and --module.");
  if (is_results) return origin_in_results(path, arguments);
  return {workloads::read_compiled_module(path, arguments.text("module"), arguments.text("plugin"))};
}

std::vector<const hlo::Instruction*> choose_instructions(const extract::Origin& origin, const Arguments& arguments) {
  if (arguments.operands.size() > 1 && arguments.has("top"))
    throw Error("--top and names both choose instructions", "Give one of them.");
  std::vector<const hlo::Instruction*> chosen;
  for (const std::string& name : std::span(arguments.operands).subspan(1)) {
    const hlo::Instruction* instruction = &extract::instruction_named(*origin.module, name);
    if (std::ranges::count(chosen, instruction) == 0) chosen.push_back(instruction);
  }
  if (!chosen.empty()) return chosen;
  const Roofline* roofline = origin.row && origin.row->roofline ? &*origin.row->roofline : nullptr;
  chosen = extract::costliest_instructions(*origin.module, roofline, rows_to_show(arguments));
  if (chosen.empty())
    throw Error(wg::format("no instruction of '{}' does work that can run alone", origin.module->name));
  return chosen;
}

// Some file systems take names that differ only in case as the same.
std::string free_file_name(const std::string& instruction, std::set<std::string>& taken) {
  std::string name = safe_file_name(instruction);
  while (!taken.insert(to_lower(name)).second) name += '_';
  return name + ".hlo";
}

// Where no times are compared, whose tally would come first.
std::string sentence_on_choice(const std::vector<Reproducer>& reproducers, bool has_times, const Arguments& arguments) {
  if (std::ranges::any_of(reproducers, [](const Reproducer& each) { return each.matches.has_value(); })) return {};
  const size_t count = reproducers.size();
  const char* basis = has_times ? "" : " by flops and bytes";
  const std::string ranking =
      arguments.operands.size() > 1 ? ""
      : count == 1
          ? wg::format("Of the instructions that can run alone, this one costs most{}. ", basis)
          : wg::format("Of the distinct instructions that can run alone, these {} cost most{}. ", count, basis);
  const std::string files =
      arguments.has("out") ? wg::format("{} in {}.", plural(count, "module is", "modules are"), *arguments.text("out"))
      : arguments.enabled("time") ? "Nothing was written: give --out."
                                  : "Nothing was written: name one instruction to print it, or give --out.";
  return report::paragraph(ranking + files, Terminal::standard_output(), "") + "\n";
}

int run_extract(const Arguments& arguments) {
  const extract::Origin origin = read_origin(arguments);
  const std::vector<const hlo::Instruction*> chosen = choose_instructions(origin, arguments);
  if (!origin.module->is_scheduled)
    print_warning(
        "the module is not optimised, so it has no fusions yet; give the results of 'warpgauge run --out', or a dump");
  const bool times = arguments.enabled("time");
  const bool has_times = origin.row && origin.row->roofline;
  const bool guesses = arguments.operands.size() == 1 && !(times && arguments.integer("top") == 0);
  if (!has_times && (times || guesses)) {
    print_note(wg::format("Only a GPU's results have a time for each instruction.{}",
                          guesses ? " Without one, flops and bytes choose, which can miss a slow sort or gather; "
                                    "--top 0 --time times them all."
                                  : ""));
  }
  const bool writes = arguments.has("out") || times;
  if (!writes && chosen.size() == 1 && !arguments.enabled("json") && !arguments.has("top")) {
    print(extract::reproducer_text(origin, *chosen[0]));
    return kExitOk;
  }
  const TemporaryFolder scratch;
  const Path folder = arguments.text("out").value_or(scratch.path());
  runner::RunOptions options{.target = {arguments.choice<DeviceKind>("device"), arguments.text("plugin")}};
  if (!options.target.device)
    options.target.device = origin.row ? origin.row->device : workloads::optimized_for(*origin.module);
  std::vector<Reproducer> reproducers;
  std::set<std::string> names;
  int signal = 0;
  for (const hlo::Instruction* instruction : chosen) {
    Reproducer& reproducer = reproducers.emplace_back(extract::describe_reproducer(origin, *instruction));
    const Path file = folder / free_file_name(reproducer.instruction, names);
    if (is_same_file(file, arguments.operands[0]))
      throw Error(wg::format("{} would overwrite the input", file.string()), "Give another --out.");
    if (writes) write_file(file, extract::reproducer_text(origin, *instruction));
    if (arguments.has("out")) reproducer.file = file;
    try {
      if (times) extract::time_reproducer(origin, *instruction, file, options, reproducer);
    } catch (const Interrupted& interruption) {
      signal = interruption.signal;
      break;
    }
    options.announces = false;
  }
  // Flops and bytes were only a guess at the order.
  if (!has_times && arguments.operands.size() == 1)
    std::ranges::stable_sort(reproducers, std::greater(), &Reproducer::alone_ns);
  Json object = versioned_object();
  object["reproducers"] = to_json_value(reproducers);
  print(arguments.enabled("json") ? json_text(object)
                                  : sentence_on_choice(reproducers, has_times, arguments) +
                                        report::reproducers_text(reproducers, Terminal::standard_output()));
  if (signal != 0) return 128 + signal;
  return std::ranges::any_of(reproducers, [](const Reproducer& each) { return each.error.has_value(); }) ? kExitFinding
                                                                                                         : kExitOk;
}

}  // namespace

Command extract_command() {
  return {
      .name = "extract",
      .summary = "Cut a fusion or library call out of a module, to time it or to report it",
      .operands = "SOURCE [INSTRUCTION...]",
      .min_operands = 1,
      .max_operands = kAnyNumber,
      .reads = {Content::kResults, Content::kModule},
      .options = {{"top", "N", "Without names, take this many of the costliest instructions; 0 for all", "1"},
                  {"filter", "PATTERN", "Of several benchmarks in the results, the one with this in its name"},
                  kModuleOption,
                  {"time", "", "Run each alone, and set its time beside that in the module"},
                  {"device",
                   "",
                   "Where to run; auto takes the kind of device that the module is for",
                   "auto",
                   {"auto", "gpu", "cpu"}},
                  kPluginOption,
                  in_section("Output",
                             {"out", "DIR",
                              "Write each module here, as INSTRUCTION.hlo (default: print one, or list several)"}),
                  kJsonOption},
      .details = {"SOURCE is what 'warpgauge run --out' wrote, an optimised module, or a folder from --xla_dump_to. "
                  "INSTRUCTION is a name in it, or a fusion's kernel. Each module keeps the layouts, the autotuner's "
                  "choice and the "
                  "source lines, and runs without XLA's passes."},
      .statuses = "0 if all went well; 1 if a module failed to run; 2 for an error",
      .examples = {"warpgauge extract results fusion.123 > bug.hlo",
                   "warpgauge extract results --top 5 --time --out small"},
      .run = run_extract};
}

}  // namespace wg::cli
