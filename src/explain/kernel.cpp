#include "explain/kernel.hpp"

#include <algorithm>
#include <cmath>

#include "base/demangle.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "explain/findings.hpp"
#include "explain/lines.hpp"
#include "explain/metrics.hpp"

namespace wg::explain {
namespace {

// A unit that is less busy does not set the pace.
constexpr double kBinding = 0.6;
constexpr double kShortestKernelNs = 4000;

std::string_view title_of(Unit unit) {
  constexpr std::array<std::string_view, kUnits> kTitles = {"the memory's bandwidth",
                                                            "L2",
                                                            "L1 and shared memory",
                                                            "the issue of instructions",
                                                            "the f32 cores",
                                                            "the integer cores",
                                                            "the f64 cores",
                                                            "special functions and conversions",
                                                            "barriers",
                                                            "the tensor cores",
                                                            "atomic updates",
                                                            "the start of blocks"};
  return kTitles[static_cast<size_t>(unit)];
}

std::map<std::string, int64_t> count_code(const sass::Kernel& kernel) {
  std::map<std::string, int64_t> counts{{"local", 0}, {"local_in_loops", 0}, {"f64", 0}, {"tensor", 0}};
  for (const sass::Instruction& instruction : kernel.code) {
    const Sort sort = instruction.sort;
    if (instruction.opcode == "NOP" || instruction.never_runs()) continue;
    ++counts["instructions"];
    if (sort == Sort::kUnknown) ++counts["unknown"];
    if (instruction.is_rare) continue;
    if (sass::is_local(sort)) ++counts["local"], counts["local_in_loops"] += instruction.depth > 0 ? 1 : 0;
    if (sort == Sort::kDouble || sort == Sort::kDoubleConversion) ++counts["f64"];
    if (sort == Sort::kTensor) ++counts["tensor"];
    if (sort == Sort::kBarrier) ++counts["barriers"];
    if (sort == Sort::kGlobalAtomic || sort == Sort::kSharedAtomic) ++counts["atomics"];
    if (sort == Sort::kGlobalLoad || sort == Sort::kAsyncCopy)
      ++counts[instruction.bytes >= 16 ? "wide_loads" : "narrow_loads"];
  }
  for (const char* name : {"barriers", "atomics", "wide_loads", "narrow_loads", "unknown"}) counts.try_emplace(name, 0);
  return counts;
}

// What is the same with a launch and without.
KernelExplanation describe(const Case& subject, const std::string& symbol, std::vector<PlacedFinding> findings) {
  KernelExplanation explanation{.name = demangle(symbol), .evidence = subject.evidence()};
  if (subject.occupancy) {
    explanation.occupancy = subject.occupancy->share();
    explanation.occupancy_limit = name_of(subject.occupancy->limit);
  }
  const std::span<const InstructionSamples> samples =
      subject.launch != nullptr ? subject.launch->samples : std::span<const InstructionSamples>();
  explanation.stalls = stalls_of(samples);
  if (const sass::Kernel* kernel = subject.kernel) {
    explanation.architecture = wg::format("sm_{}", kernel->architecture);
    explanation.local_memory_bytes = kernel->facts.stack_bytes;
    explanation.code = count_code(*kernel);
    explanation.lines = annotate_lines(*kernel, samples, findings);
    if (const int64_t unknown = explanation.code->at("unknown"); unknown > 0)
      explanation.notes.push_back(
          wg::format("{} not understood", plural(unknown, "instruction was", "instructions were")));
    const auto calls = std::ranges::count_if(kernel->code, [](const sass::Instruction& instruction) {
      return instruction.calls_outside() && !instruction.is_rare;
    });
    if (calls > 0)
      explanation.notes.push_back(
          wg::format("the code behind {} was compiled apart, and was not read", plural(calls, "call")));
  }
  for (auto& [finding, position] : findings) {
    finding.kernel = explanation.name;
    if (position && subject.kernel->code[*position].source >= 0) finding.source = place_of(*subject.kernel, *position);
    explanation.findings.push_back(std::move(finding));
  }
  return explanation;
}

bool is_sure(const Case& subject) { return subject.has_counters() || (!subject.has_guesses && !subject.is_partial); }

// The second half of the sentence.
std::string_view without_findings(const Case& subject, const KernelExplanation& explanation) {
  if (explanation.roof_share >= kNearRoof) return "Nothing large to win.";
  if (explanation.bound == name_of(Unit::kBlocks)) return "Launch fewer blocks, each with more to do.";
  return is_sure(subject) ? "It has none of the faults that are looked for."
                          : "No fault was found, but counters may show one.";
}

// The first half of the sentence.
std::string add_bound(const Case& subject, const Times& demands, KernelExplanation& explanation) {
  const double time_ns = subject.launch->time_ns;
  if (subject.is_partial && !subject.has_counters()) {
    explanation.roof_share = subject.launch->declared_roof_share;
    if (explanation.roof_share >= kNearRoof)
      return wg::format("Near its roof, at {} by its known flops and bytes", format_percent(*explanation.roof_share));
    return subject.kernel == nullptr ? "What bounds it cannot be told without its code or counters"
                                     : "What bounds it cannot be told without counters: it uses textures or bulk "
                                       "copies, or what it does depends on data or is too long to follow";
  }
  const auto is_counted = [&](Unit unit) {
    return unit == Unit::kDram ? subject.has_counters() : busy_ns_of(unit, *subject.launch).has_value();
  };
  constexpr double kLeastShown = 0.01;
  for (size_t i = 0; i < kUnits; ++i) {
    const double share = demands.unit_ns[i] / time_ns;
    // Beside what was counted, an estimate is shown only if it sets the pace.
    if (share >= (subject.has_counters() && !is_counted(static_cast<Unit>(i)) ? kBinding : kLeastShown))
      explanation.units.push_back({std::string(name_of(static_cast<Unit>(i))), share});
  }
  std::ranges::stable_sort(explanation.units, std::greater(), &NamedShare::share);
  const Unit roof = roof_unit(demands);
  explanation.roof_share = demands[roof] / time_ns;
  const auto busiest = static_cast<Unit>(std::ranges::max_element(demands.unit_ns) - demands.unit_ns.begin());
  const std::string_view about = is_counted(busiest) ? "" : "about ";
  if (explanation.roof_share >= kNearRoof && explanation.findings.empty()) {
    explanation.bound = name_of(roof);
    return wg::format("{} its roof, at {}{} of the peak of {}",
                      is_sure(subject) ? "Near" : "Unless its data let it skip work, near", about,
                      format_percent(*explanation.roof_share), title_of(roof));
  }
  const std::string share = wg::format("{}{}", about, format_percent(demands[busiest] / time_ns));
  const double imbalance = is_in_sm(busiest) ? subject.actual.imbalance : 1;
  if (demands[busiest] * imbalance >= kBinding * time_ns) {
    explanation.bound = name_of(busiest);
    constexpr double kUneven = 1.1;
    return wg::format("Bound by {}, at {}{} of its peak{}", title_of(busiest), about,
                      format_percent(demands[busiest] * (imbalance > kUneven ? imbalance : 1) / time_ns),
                      imbalance > kUneven ? " in the busiest SMs" : "");
  }
  explanation.bound = time_ns < kShortestKernelNs ? "launch" : "latency";
  if (time_ns < kShortestKernelNs)
    return "So short that starting it is most of its time, which only fusing it with another saves";
  return wg::format("Bound by latency: the busiest unit, {}, is at {} of its peak", title_of(busiest), share);
}

}  // namespace

ExplainedLaunch explain_launch(const Observation& launch, const sass::Kernel* kernel, const Card& card,
                               const Launches& alike) {
  const Case subject = case_of_launch(launch, kernel, card);
  const Estimator estimator(subject);
  ExplainedLaunch explained{describe(subject, launch.symbol, findings_of_launch(subject, estimator))};
  KernelExplanation& explanation = explained.explanation;
  const double times = alike.total_ns / launch.time_ns;
  explanation.count = alike.count;
  explanation.total_ns = alike.total_ns;
  if (const auto cost_ns = spill_cost_ns(subject, estimator)) explanation.spill_ns = *cost_ns * times;
  explanation.registers = launch.registers;
  explanation.shared_memory_bytes = launch.shared_bytes;
  if (subject.occupancy)
    explanation.waves = subject.actual.blocks / (subject.actual.resident_blocks * card.multiprocessors);
  for (Finding& finding : explanation.findings)
    finding.recoverable_ns = std::llround(static_cast<double>(*finding.recoverable_ns) * times);
  const Times demands = estimator.demands(subject.actual);
  if (subject.has_counters()) {
    explanation.counters = shown_counters(launch);
    explained.memory_ns = times * demands[Unit::kDram];
    explained.compute_ns = times * std::max({demands[Unit::kTensor], demands[Unit::kFma], demands[Unit::kF64]});
    const std::vector<Item>& items = subject.actual.items;
    if (demands[Unit::kF64] > demands[Unit::kFma]) explained.math = analysis::Math::kF64;
    if (const auto product = std::ranges::find(items, Sort::kTensor, &Item::sort); product != items.end())
      explained.math = product->math;
  }

  explanation.sentence = add_bound(subject, demands, explanation);
  if (explanation.findings.empty()) {
    explanation.sentence += wg::format(". {}", without_findings(subject, explanation));
  } else {
    const Finding& first = explanation.findings.front();
    const auto gain_ns = static_cast<double>(*first.recoverable_ns);
    explanation.sentence += wg::format(". Start with {}: an estimated {} to win, {} of its time.", first.kind,
                                       format_duration(gain_ns, 3), format_percent(gain_ns / *explanation.total_ns));
  }
  return explained;
}

KernelExplanation explain_code(const sass::Kernel& kernel) {
  const Case subject = case_of_code(kernel);
  KernelExplanation explanation = describe(subject, kernel.facts.symbol, findings_of_code(subject));
  explanation.registers = kernel.facts.registers;
  explanation.shared_memory_bytes = kernel.facts.shared_bytes;
  explanation.sentence = explanation.findings.empty()
                             ? "It has none of the faults that code alone shows."
                             : wg::format("Its code alone suggests {}.", explanation.findings.front().kind);
  return explanation;
}

}  // namespace wg::explain
