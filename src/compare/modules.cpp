#include "compare/modules.hpp"

#include <unordered_map>

#include "base/format.hpp"
#include "base/text.hpp"
#include "compare/judging.hpp"
#include "hlo/diff/diff.hpp"
#include "results/kept_module.hpp"

namespace wg::compare {
namespace {

std::string value_in(const std::map<std::string, std::string>& labels, const std::string& key) {
  const auto found = labels.find(key);
  return found == labels.end() ? "" : found->second;
}

std::optional<bool> is_same_program(const Workload& before, const Workload& after) {
  if (!before.hash || !after.hash) return std::nullopt;
  const auto shaping = [](std::map<std::string, std::string> parameters) {
    std::erase_if(parameters, [](const auto& entry) {
      return entry.first == "xla_flags" || entry.first == "passes" || entry.first == "variant" ||
             entry.first.starts_with("fill.");
    });
    return parameters;
  };
  return before.hash == after.hash && shaping(before.parameters) == shaping(after.parameters);
}

std::string autotuning_flags(const Benchmark& row) {
  const std::string text = flags_that_matter(row);
  std::vector<std::string_view> flags = split_words(text);
  std::erase_if(flags, [](std::string_view flag) { return !contains(flag, "autotun") || contains(flag, "_cache_"); });
  return join(flags, " ");
}

std::optional<bool> is_same_compiler(const Variant& before, const Variant& after) {
  const auto build = [](const Variant& side) {
    return value_in(side.run.machine.versions, side.benchmark.runtime == "jax" ? "jaxlib" : "plugin_hash");
  };
  const auto options = [](const Variant& side) {
    const auto& parameters = side.benchmark.workload.parameters;
    return std::tuple(flags_that_matter(side.benchmark), value_in(parameters, "passes"), side.setup.model);
  };
  if (options(before) != options(after)) return false;
  return build(before).empty() || build(after).empty() ? std::nullopt : std::optional(build(before) == build(after));
}

std::shared_ptr<hlo::Module> module_of(const Variant& side, const ModuleSource& source, std::string_view which) {
  std::optional<std::string> text = source(side.run, side.benchmark);
  if (!text) throw Error(wg::format("the {} optimised module is not kept with its results", which));
  return results::parse_kept_module(std::move(*text), side.benchmark, side.run.machine);
}

hlo::DiffInput input_of(const hlo::Module& module, const Benchmark& row) {
  return {module, row.roofline ? &*row.roofline : nullptr, row.kernels};
}

}  // namespace

std::string flags_that_matter(const Benchmark& row) {
  const std::string text = value_in(row.workload.parameters, "xla_flags");
  std::vector<std::string_view> flags = split_words(text);
  std::erase_if(flags, [](std::string_view flag) { return contains(flag.substr(0, flag.find('=')), "_dump_"); });
  return join(flags, " ");
}

ModuleDiff diff_rows(const Results& old_run, const Benchmark& old_row, const ModuleSource& old_modules,
                     const Results& new_run, const Benchmark& new_row, const ModuleSource& new_modules) {
  if (!old_row.measured() || !new_row.measured()) throw Error("a side has no time");
  const Variant before{old_row, old_run};
  const Variant after{new_row, new_run};
  const auto old_module = module_of(before, old_modules, "old");
  const auto new_module = module_of(after, new_modules, "new");
  ModuleDiff diff = hlo::diff_modules(
      input_of(*old_module, before.benchmark), input_of(*new_module, after.benchmark),
      {is_same_program(before.benchmark.workload, after.benchmark.workload), is_same_compiler(before, after),
       autotuning_flags(old_row) != autotuning_flags(new_row), new_row.time->median_ns >= old_row.time->median_ns});
  const auto varied = [](const Variant& side) {
    const std::optional<Trust>& trust = side.benchmark.trust;
    return trust && std::ranges::count(trust->causes, CauseKind::kDifferentKernels, &Cause::kind) > 0;
  };
  if (varied(before) || varied(after))
    diff.notes.emplace_back("this is of each side's first process, and the others were autotuned differently");
  return diff;
}

ModuleSource modules_beside(const Path& results) {
  return [results](const Results& /*run*/, const Benchmark& row) { return results::kept_module_text(results, row); };
}

void add_module_diffs(std::span<const Results> baseline, const ModuleSource& old_modules, const Results& current,
                      const ModuleSource& new_modules, Comparison& comparison) {
  std::unordered_map<std::string_view, std::pair<const Benchmark*, const Results*>> earlier;
  for (const Results& run : baseline) {
    for (const Benchmark& row : run.benchmarks) earlier.try_emplace(row.name, &row, &run);
  }
  for (size_t i = 0; i < current.benchmarks.size(); ++i) {
    Change& change = comparison.benchmarks[i];
    const Benchmark& after = current.benchmarks[i];
    if (!change.ratio) continue;
    const auto [before, run] = earlier.at(after.name);
    if (!after.artifacts.contains("optimized_hlo") && !before->artifacts.contains("optimized_hlo")) continue;
    try {
      change.module = diff_rows(*run, *before, old_modules, current, after, new_modules);
    } catch (const Error& error) {
      if (change.verdict != Outcome::kSlower) continue;
      change.flags.push_back(
          {"no_module", wg::format("its instructions cannot be compared: {}", split(error.what(), '\n').front())});
    }
  }
}

}  // namespace wg::compare
