#include "report/spill_view.hpp"

#include <algorithm>
#include <tuple>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "report/figures.hpp"
#include "report/function_labels.hpp"
#include "report/paragraph.hpp"
#include "report/table.hpp"

namespace wg::report {
namespace {

// Below this share of device time, even removing the kernels would hardly show in a step.
constexpr double kNegligibleTimeShare = 0.02;

bool has_verdict(const Spill& spill, SpillVerdict verdict) { return spill.use && spill.use->verdict == verdict; }
bool ran(const Spill& spill) { return spill.use && spill.use->launches > 0; }
bool may_cost(const Spill& spill) { return ran(spill) && !costs_nothing(spill.use->verdict); }

std::vector<const Spill*> by_importance(const std::vector<Spill>& spills) {
  std::vector<const Spill*> sorted;
  sorted.reserve(spills.size());
  for (const Spill& spill : spills) sorted.push_back(&spill);
  std::ranges::stable_sort(sorted, {}, [](const Spill* spill) {
    const SpillUse use = spill->use.value_or(SpillUse{});
    return std::tuple(use.verdict, -use.total_ns, -std::max(spill->max_store_bytes, spill->max_load_bytes));
  });
  return sorted;
}

std::string byte_range(int64_t least, int64_t most) {
  return least == most ? std::to_string(most) : wg::format("{}-{}", least, most);
}

// Of all the device's time.
double cost_share(const SpillUse& use) { return use.total_ns > 0 ? use.share * *use.spill_ns / use.total_ns : 0; }

std::string cost_text(const SpillUse& use) {
  const std::string_view where = !use.in_loop ? "" : *use.in_loop ? " in a loop" : " outside loops";
  return wg::format("spills {} bytes{}: costs about {}", use.local_memory_bytes.value_or(0), where,
                    format_duration(*use.spill_ns, 2));
}

Cell verdict_cell(const SpillUse& use) {
  switch (use.verdict) {
    case SpillVerdict::kSpills:
      if (use.spill_ns) return {cost_text(use), Style::kBad};
      return {wg::format("spills: {} bytes of local memory", use.local_memory_bytes.value_or(0)), Style::kBad};
    case SpillVerdict::kMaySpill:
      return {"may spill", Style::kWarning};
    case SpillVerdict::kDeviceFunction:
      return {"device function: traces show only kernels"};
    case SpillVerdict::kNotSeen:
      return {"not seen in the trace"};
    case SpillVerdict::kDoesNotSpill:
      return {"ran without spilling", Style::kGood};
    case SpillVerdict::kAutotuningOnly:
      return {"ran only while XLA was autotuning", Style::kDim};
    default:
      return {"never ran", Style::kDim};
  }
}

std::vector<Cell> spill_row(const Spill& spill) {
  const bool has_figures = spill.max_store_bytes > 0 || spill.max_load_bytes > 0;
  return {spill.function,
          format_count(spill.messages),
          has_figures ? byte_range(spill.min_store_bytes, spill.max_store_bytes) : "",
          has_figures ? byte_range(spill.min_load_bytes, spill.max_load_bytes) : "",
          spill.registers ? std::to_string(*spill.registers) : "",
          join(spill.architectures, " "),
          ran(spill) ? format_count(spill.use->launches) : "",
          ran(spill) ? format_percent(spill.use->share) : "",
          spill.use ? verdict_cell(*spill.use) : Cell()};
}

std::string advice_without_trace(bool from_xla) {
  return wg::format(
      "Spills do not change results; they cost time, and only in a kernel that runs.{} To find out, run the program as "
      "'warpgauge trace -- CMD', or pass a trace of it to 'warpgauge digest LOG --trace FILE'.",
      from_xla ? " XLA's usually concern candidates that its autotuner compiled and then discarded." : "");
}

std::string conclusion_without_cost(const std::vector<Spill>& spills) {
  const auto any = [&](SpillVerdict verdict) {
    return std::ranges::any_of(spills, [&](const Spill& spill) { return has_verdict(spill, verdict); });
  };
  if (any(SpillVerdict::kNotSeen)) {
    return "This trace cannot tell whether these spills matter: record the program with 'warpgauge trace -- CMD'.";
  }
  if (any(SpillVerdict::kDeviceFunction)) {
    return "No kernel that ran is known to spill, but a device function costs time in the kernels that call it: "
           "'warpgauge trace -- CMD' lists those that have local memory.";
  }
  if (any(SpillVerdict::kDoesNotSpill)) {
    return "Ignore these warnings: they concern variants that were not used, and the ones that ran do not spill.";
  }
  return wg::format("Ignore these warnings for the traced work: no kernel that they name ran{}.",
                    any(SpillVerdict::kAutotuningOnly) ? " outside XLA's autotuning" : "");
}

std::string conclusion_from_costs(const std::vector<const Spill*>& costly) {
  double cost_ns = 0;
  double share = 0;
  for (const Spill* spill : costly) cost_ns += *spill->use->spill_ns, share += cost_share(*spill->use);
  const std::string cost =
      wg::format("an estimated {}, {} of device time", format_duration(cost_ns, 2), format_percent(share));
  if (share < kNegligibleTimeShare) return wg::format("Ignore these warnings: the spills that ran cost {}.", cost);
  const Spill* first = std::ranges::max(costly, {}, [](const Spill* spill) { return *spill->use->spill_ns; });
  return wg::format("The spills that ran cost {}; start with {}.", cost, shorten(function_label(first->function), 80));
}

std::string conclusion(const std::vector<const Spill*>& costly) {
  if (std::ranges::all_of(costly, [](const Spill* spill) { return spill->use->spill_ns.has_value(); }))
    return conclusion_from_costs(costly);
  double share = 0;
  for (const Spill* spill : costly) share += spill->use->share;
  const Spill& first = *costly.front();
  const bool certain = first.use->verdict == SpillVerdict::kSpills;
  const std::string subject = costly.size() == 1
                                  ? shorten(function_label(first.function), 80) + " takes"
                                  : wg::format("the {} that may spill take", plural(costly.size(), "kernel"));
  if (share < kNegligibleTimeShare) {
    return wg::format("Ignore these warnings: spills do not change results, and {} only {} of device time.", subject,
                      format_percent(share));
  }
  if (certain) {
    return wg::format("Start with {}: it spills and takes {} of device time, which is the most that a fix can save.",
                      shorten(function_label(first.function), 80), format_percent(first.use->share));
  }
  return wg::format(
      "Results are not affected, and {} {} of device time, so no fix can save more than that: run the program as "
      "'warpgauge trace -- CMD' to see whether the code that ran really spills.",
      subject, format_percent(share));
}

constexpr std::string_view kHideXlaMessages =
    "XLA logs these at level INFO, which TF_CPP_MIN_LOG_LEVEL=1 in the environment hides.";
constexpr std::string_view kAvoidTriton =
    "XLA_FLAGS=--xla_gpu_enable_triton_gemm=false hands matrix products to cuBLAS instead; time both ways before "
    "keeping it.";
constexpr std::string_view kGiveRegisters =
    "A kernel gets more registers from smaller figures in its __launch_bounds__(THREADS, BLOCKS) or a larger "
    "-maxrregcount. At 255 there are no more, and each thread must hold less: smaller tiles, less unrolling.";

// "45 messages about 15 kernels, 2 of which ran"
std::string spill_headline(const std::vector<Spill>& spills) {
  int64_t messages = 0;
  for (const Spill& spill : spills) messages += spill.messages;
  std::string text = wg::format("{} about {}", plural(messages, "message"), plural(spills.size(), "kernel"));
  if (spills.empty() || !spills.front().use) return text;
  const auto count = std::ranges::count_if(spills, ran);
  const bool unsure =
      std::ranges::any_of(spills, [](const Spill& spill) { return !ran(spill) && !costs_nothing(spill.use->verdict); });
  const std::string_view verb = !unsure ? "ran" : count > 1 ? "are in the trace" : "is in the trace";
  if (spills.size() == 1) return count == 1 ? text + ", which ran" : unsure ? text : text + ", which did not run";
  return wg::format("{}, {} of which {}", text, count == 0 ? "none" : format_count(count), verb);
}

Table spill_table(const std::vector<Spill>& spills, size_t most_rows) {
  Table table{.columns = {{"Kernel", Align::kLeft, true},
                          {"Messages", Align::kRight},
                          {"Store bytes", Align::kRight},
                          {"Load bytes", Align::kRight},
                          {"Registers", Align::kRight},
                          {"Architectures"},
                          {"Launches", Align::kRight},
                          {"Device time", Align::kRight},
                          {"Verdict"}}};
  table.drop_order = {"Messages", "Architectures", "Launches", "Registers", "Load bytes", "Device time"};
  for (const Spill* spill : by_importance(spills)) {
    if (table.rows.size() < most_rows) table.rows.push_back(spill_row(*spill));
  }
  label_functions(table);
  table.drop_empty_columns();
  return table;
}

// Whether the spills matter, in one sentence; then what can be done, a paragraph each.
std::vector<std::string> spill_advice(const std::vector<Spill>& spills) {
  std::vector<const Spill*> costly = by_importance(spills);
  std::erase_if(costly, [](const Spill* spill) { return spill->use && !may_cost(*spill); });
  const bool from_xla = std::ranges::any_of(spills, &Spill::from_xla);
  const bool joined = !spills.empty() && spills.front().use;
  std::vector<std::string> advice = {!joined          ? advice_without_trace(from_xla)
                                     : costly.empty() ? conclusion_without_cost(spills)
                                                      : conclusion(costly)};
  const auto is_triton_gemm = [](const Spill* spill) {
    return spill->from_xla && contains(spill->function, "gemm_") && has_verdict(*spill, SpillVerdict::kSpills);
  };
  if (std::ranges::any_of(costly, is_triton_gemm)) advice.emplace_back(kAvoidTriton);
  if (!std::ranges::all_of(costly, &Spill::from_xla)) advice.emplace_back(kGiveRegisters);
  if (from_xla) advice.emplace_back(kHideXlaMessages);
  return advice;
}

}  // namespace

std::string spills_text(const std::vector<Spill>& spills, const Terminal& terminal, size_t most_rows) {
  if (spills.empty()) return {};
  std::string text = heading("Register spills", spill_headline(spills), terminal);
  text += to_terminal(spill_table(spills, most_rows), terminal, kIndent);
  text += rows_left_out(spills.size(), most_rows, "kernel");
  for (const std::string& advice : spill_advice(spills)) text += paragraph(advice, terminal);
  return text;
}

std::string benchmark_spills_text(const std::vector<Spill>& spills, const Terminal& terminal) {
  constexpr size_t kMostRows = 10;
  if (spills.empty()) return {};
  std::vector<Spill> running = spills;
  std::erase_if(running, [](const Spill& spill) { return !ran(spill); });
  std::string text = paragraph("register spills: " + spill_headline(spills), terminal);
  text += to_terminal(spill_table(running, kMostRows), terminal, "    ");
  if (running.size() > kMostRows) text += "    " + more_rows(running.size() - kMostRows) + "\n";
  for (const std::string& advice : spill_advice(spills))
    text += advice == kHideXlaMessages ? "" : paragraph(advice, terminal);
  return text;
}

std::string spill_trace_notes(const std::vector<Spill>& spills, const analysis::DeviceWork& work,
                              const Terminal& terminal) {
  std::string text;
  if (!spills.empty() && !work.gap.empty())
    text += paragraph(wg::format("The trace may miss kernels: {}.", work.gap), terminal);
  const auto may_be_device_function = [](const Spill& spill) {
    return has_verdict(spill, SpillVerdict::kNeverRan) && !spill.from_xla && spill.architectures.empty();
  };
  if (std::ranges::any_of(spills, may_be_device_function)) {
    text += paragraph(
        "A device function that was not inlined also reads as \"never ran\"; 'nvcc --resource-usage' tells them apart.",
        terminal);
  }
  return text;
}

std::string local_memory_text(const std::vector<Spill>& spills, const analysis::DeviceWork& work,
                              const Terminal& terminal) {
  constexpr size_t kMostUnwarned = 5;
  const std::vector<analysis::KernelUse> kernels = analysis::unwarned_local_memory(spills, work);
  if (kernels.empty()) return {};
  Table table{.columns = {{"Kernel", Align::kLeft, true},
                          {"Bytes per thread", Align::kRight},
                          {"Launches", Align::kRight},
                          {"Device time", Align::kRight}}};
  table.drop_order = {"Launches", "Device time"};
  for (const analysis::KernelUse& kernel : kernels) {
    if (table.rows.size() == kMostUnwarned) break;
    table.rows.push_back({kernel.name, format_count(*kernel.local_memory_bytes), format_count(kernel.launches),
                          format_percent(work.total_ns > 0 ? kernel.total_ns / work.total_ns : 0)});
  }
  label_functions(table);
  const std::string text = heading("Local memory",
                                   wg::format("{} with spills or arrays on the stack, and no warning in this output",
                                              plural(kernels.size(), "kernel")),
                                   terminal);
  return text + to_terminal(table, terminal, kIndent);
}

}  // namespace wg::report
