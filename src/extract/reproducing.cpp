#include "extract/reproducing.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/format.hpp"
#include "base/interruption.hpp"
#include "base/text.hpp"
#include "hlo/cost/summary.hpp"
#include "hlo/cutting.hpp"
#include "hlo/text/printer.hpp"
#include "model/kernel_name.hpp"
#include "results/differences.hpp"
#include "results/setup.hpp"
#include "workloads/hlo/hlo_kind.hpp"

namespace wg::extract {
namespace {

// It comes last among the reasons, since a small doubt explains no large gap.
void add_doubt(const Benchmark& alone, Reproducer& reproducer) {
  if (!alone.trust || alone.trust->verdict == Verdict::kTrusted) return;
  const Cause& cause = *std::ranges::max_element(alone.trust->causes, {}, &Cause::verdict);
  reproducer.reasons.push_back(wg::format("its time alone is {}: {}", name_of(alone.trust->verdict), cause.detail));
}

constexpr double kTolerance = 0.1;

const RooflineRow* roofline_row(const Origin& origin, const hlo::Instruction& instruction) {
  if (!origin.row || !origin.row->roofline) return nullptr;
  const std::vector<RooflineRow>& rows = origin.row->roofline->rows;
  const auto found = std::ranges::find(rows, instruction.name, &RooflineRow::name);
  return found == rows.end() || !(found->executions > 0) || !(found->time_ns > 0) ? nullptr : &*found;
}

// Less those that would write over the files of the origin's run.
std::vector<std::string> flags_of(const Origin& origin) {
  if (!origin.row || !origin.row->workload.parameters.contains("xla_flags")) return {};
  std::vector<std::string> flags = workloads::split_xla_flags(origin.row->workload.parameters.at("xla_flags"));
  std::erase_if(flags, [](std::string_view flag) { return contains(flag.substr(0, flag.find('=')), "_dump_"); });
  return flags;
}

Results run_alone(const Origin& origin, const Path& file, Cache cache, const runner::RunOptions& options) {
  suite::Job job = workloads::hlo_job({.name = file.stem()}, file);
  job.settings.xla_flags = flags_of(origin);
  job.settings.hlo.roofline = false;
  // The question is one of 10%.
  job.settings.limits = {.max_time_ns = kSecond, .precision = kTolerance / 10};
  if (cache == Cache::kCold) job.settings.cache = cache;
  if (origin.row && origin.row->runtime == "jax" && !options.target.plugin) {
    job.settings.hlo.runtime = suite::Runtime::kJax;
    if (const auto& parameters = origin.row->workload.parameters; parameters.contains("import")) {
      const std::vector<std::string_view> names = split_words(parameters.at("import"));
      job.settings.hlo.imports.emplace(names.begin(), names.end());
    }
  }
  if (origin.row && origin.row->experiment && origin.row->device == DeviceKind::kGpu &&
      origin.row->experiment->mode == Mode::kSustained)
    job.settings.mode = suite::ModeChoice::kSustained;
  runner::RunOutcome outcome = runner::run_jobs({job}, options);
  if (outcome.interrupted_by != 0) throw Interrupted(outcome.interrupted_by);
  return std::move(outcome.results);
}

bool follows_its_data(const hlo::Instruction& instruction) {
  using enum hlo::Opcode;
  const auto is_indexed = [](const hlo::Instruction* each) {
    return each->opcode == kGather || each->opcode == kScatter || each->opcode == kSort ||
           contains(to_lower(each->target()), "sort") || contains(each->target(), "TopK");
  };
  return is_indexed(&instruction) ||
         (instruction.opcode == kFusion && std::ranges::any_of(instruction.callees[0]->instructions, is_indexed));
}

// What is known to be otherwise than in the module.
std::vector<std::string> known_differences(const Origin& origin, const RooflineRow& in_module, const Results& alone) {
  const Benchmark& row = alone.benchmarks[0];
  std::vector<std::string> reasons;
  const results::Setup was = results::setup_of(*origin.row, origin.machine);
  const results::Setup is = results::setup_of(row, alone.machine);
  if (results::known_to_differ(was.model, is.model))
    reasons.push_back(wg::format("the module ran on {}, and this on {}", was.model, is.model));
  for (const auto& [what, before, after] : results::known_machine_differences(origin.machine, alone.machine)) {
    if (what == "plugin_hash" || what == "jaxlib") reasons.emplace_back("the module ran under another build of XLA");
  }
  std::set<std::string> kernels;
  for (const KernelSummary& kernel : row.kernels) kernels.insert(short_kernel_name(kernel.name));
  std::set<std::string> earlier(in_module.kernels.begin(), in_module.kernels.end());
  // Copies and sets have other names in XLA's profile than in ours.
  const auto is_no_kernel = [](std::string_view name) {
    return name.starts_with('[') || name.starts_with("Memset") || name.starts_with("Memcpy");
  };
  std::erase_if(kernels, is_no_kernel);
  std::erase_if(earlier, is_no_kernel);
  // A fusion's kernel has the name of whichever identical one came first.
  if (in_module.op.starts_with("custom-call") ? kernels != earlier : kernels.size() > earlier.size())
    reasons.push_back(
        wg::format("alone it launches {}, and in the module {}", join(kernels, ", "), join(earlier, ", ")));
  if (origin.row->trust && origin.row->trust->verdict == Verdict::kUntrusted)
    reasons.emplace_back("the module's time is untrusted");
  return reasons;
}

// Where neither state of the cache gives the module's time, nor lies on each side of it.
std::string suspicion(const hlo::Instruction& instruction, const Reproducer& reproducer) {
  constexpr double kLaunchNs = 1500;
  const double lead_ns = *reproducer.in_module_ns - *reproducer.alone_ns;
  if (follows_its_data(instruction))
    return "suspected: its time follows its indices or keys, which are random here and were computed in the module";
  if (std::abs(lead_ns) < kLaunchNs)
    return wg::format(
        "suspected: the gap is only {}, about what starting and ending a kernel takes, and neighbours overlap that",
        format_duration(std::abs(lead_ns), 2));
  if (lead_ns > 0)
    return "suspected: in the module it also stores what its neighbours left in L2, shares the card with other "
           "streams, or "
           "runs at a clock that the work before it has pulled down; try 'run --mode sustained'";
  return "suspected: its inputs here are random, and the module's own may draw less power or take a shorter path";
}

}  // namespace

Reproducer describe_reproducer(const Origin& origin, const hlo::Instruction& instruction) {
  Reproducer reproducer{.instruction = origin.names.instructions[instruction.index],
                        .op = hlo::op_label(instruction),
                        .source = hlo::source_of(origin.sources, instruction)};
  if (const RooflineRow* row = roofline_row(origin, instruction))
    reproducer.in_module_ns = row->time_ns / row->executions;
  return reproducer;
}

std::string reproducer_text(const Origin& origin, const hlo::Instruction& instruction) {
  const Reproducer facts = describe_reproducer(origin, instruction);
  std::vector<std::string> lines{wg::format("{} of the module {}{}.", facts.instruction, origin.module->name,
                                            facts.source ? ", from " + *facts.source : "")};
  if (facts.in_module_ns) {
    lines.push_back(wg::format("There it took {} on {}.", format_duration(*facts.in_module_ns),
                               results::setup_of(*origin.row, origin.machine).model));
  }
  const std::string runtime = origin.row && origin.row->runtime == "jax" ? "jaxlib" : "plugin";
  if (origin.machine.versions.contains(runtime))
    lines.push_back(wg::format("Compiled by the {} {}.", runtime, origin.machine.versions.at(runtime)));
  if (!flags_of(origin).empty()) lines.push_back("XLA_FLAGS: " + join(flags_of(origin), " "));
  std::string text;
  for (const std::string& line : lines) text += "// " + printable(line) + "\n";
  return text + hlo::print_module(*hlo::cut_out(*origin.module, instruction));
}

void time_reproducer(const Origin& origin, const hlo::Instruction& instruction, const Path& file,
                     const runner::RunOptions& options, Reproducer& reproducer) {
  const Results warm = run_alone(origin, file, Cache::kWarm, options);
  const Benchmark& row = warm.benchmarks.at(0);
  if (!row.measured()) {
    reproducer.error = row.error;
    return;
  }
  reproducer.alone_ns = row.time->median_ns;
  if (row.device == DeviceKind::kGpu) reproducer.cache = name_of(Cache::kWarm);
  if (!reproducer.in_module_ns) return add_doubt(row, reproducer);
  const auto distance = [&](double ns) { return std::abs(ns / *reproducer.in_module_ns - 1); };
  reproducer.matches = distance(*reproducer.alone_ns) <= kTolerance;
  if (*reproducer.matches) return add_doubt(row, reproducer);

  reproducer.reasons = known_differences(origin, *roofline_row(origin, instruction), warm);
  runner::RunOptions again = options;
  again.announces = false;
  const double warm_ns = *reproducer.alone_ns;
  const bool cold_may_help = row.device == DeviceKind::kGpu && warm_ns < *reproducer.in_module_ns;
  const Results cold = cold_may_help ? run_alone(origin, file, Cache::kCold, again) : Results();
  if (cold_may_help && cold.benchmarks.at(0).measured()) {
    const double cold_ns = cold.benchmarks[0].time->median_ns;
    reproducer.other_cache_ns = cold_ns;
    if (distance(cold_ns) < distance(warm_ns)) {
      std::swap(reproducer.alone_ns, reproducer.other_cache_ns);
      reproducer.cache = name_of(Cache::kCold);
    }
    reproducer.matches = distance(cold_ns) <= kTolerance;
    if (*reproducer.matches) {
      reproducer.reasons.push_back(
          wg::format("it takes that time with --cache cold; repeated, its operands stay in L2 and it takes {}",
                     format_duration(warm_ns)));
    } else if (cold_ns > *reproducer.in_module_ns) {
      reproducer.reasons.push_back(wg::format(
          "it takes {} from a warm L2 and {} from a cold one, and the module finds a part of its operands there",
          format_duration(warm_ns), format_duration(cold_ns)));
    }
  }
  if (reproducer.reasons.empty()) reproducer.reasons.push_back(suspicion(instruction, reproducer));
  add_doubt(reproducer.cache == name_of(Cache::kCold) ? cold.benchmarks[0] : row, reproducer);
}

}  // namespace wg::extract
