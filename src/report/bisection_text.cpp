#include "report/bisection_text.hpp"

#include <cmath>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "report/comparison_text.hpp"
#include "report/module_diff_text.hpp"
#include "report/paragraph.hpp"

namespace wg::report {
namespace {

std::string slowdown_text(const Slowdown& slowdown) {
  return wg::format("{} -> {}, {} ({} to {})", format_duration(slowdown.old_ns), format_duration(slowdown.new_ns),
                    format_change(slowdown.ratio), format_change(slowdown.ratio_low),
                    format_change(slowdown.ratio_high));
}

std::string blame_sentence(const Bisection& bisection, const Blame& blame) {
  const std::string culprits = join(blame.culprits, " ");
  const std::string effect = wg::format("{}: {}.", bisection.benchmark, slowdown_text(blame.slowdown));
  if (bisection.over == "commit") return "Bad: this commit slows " + effect;
  if (bisection.over == "plugins") {
    return blame.is_minimal
               ? wg::format("{} is the first plugin after {} to slow {}", culprits, blame.baseline[0], effect)
               : wg::format("One of {}, of which only the last can run, is the first plugin after {} to slow {}",
                            join(blame.culprits, ", "), blame.baseline[0], effect);
  }
  std::string text =
      wg::format("{}{} {} {}", blame.baseline.empty() ? "" : "On top of " + join(blame.baseline, " ") + ", ", culprits,
                 blame.culprits.size() > 1 ? "together slow" : "slows", effect);
  std::vector<std::string> alone;
  alone.reserve(blame.alone_ratios.size());
  for (const double ratio : blame.alone_ratios) alone.push_back(std::isnan(ratio) ? "a failure" : format_change(ratio));
  if (!alone.empty()) text += wg::format(" Each alone gives {}.", join(alone, ", "));
  return text + (blame.is_minimal ? "" : " Some may be innocent: without them it does not run.");
}

std::string whole_phrase(const Bisection& bisection) {
  const std::string_view what = bisection.over == "flags"     ? "from none of the flags to all"
                                : bisection.over == "plugins" ? "from the first plugin to the last"
                                                              : "from the baseline to this commit";
  return wg::format("{}, {} goes {}", what, bisection.benchmark, slowdown_text(*bisection.whole));
}

std::string sentence_without_culprit(const Bisection& bisection) {
  const bool is_commit = bisection.over == "commit";
  if (!bisection.whole)
    return "Skip: this commit does not build or run: " +
           replace_all(bisection.trials.back().error.value_or(""), "\n", " ");
  if (bisection.verdict == Outcome::kSame) {
    return wg::format("{}: no slowdown reaches the threshold of {:g}%, and twice that is ruled out; {}.",
                      is_commit ? "Good" : "No culprit", 100 * bisection.threshold, whole_phrase(bisection));
  }
  const std::string_view start = is_commit ? "Skip" : "Cannot tell";
  if (bisection.whole->ratio_low > 1)
    return wg::format("{}: it seems slower, but nothing was confirmed; {}. Allow more --processes.", start,
                      whole_phrase(bisection));
  return wg::format(
      "{}: no slowdown shows, but the noise could hide one; {}. Allow more --processes, or raise --threshold to "
      "half the slowdown that you are after.",
      start, whole_phrase(bisection));
}

}  // namespace

std::string bisection_text(const Bisection& bisection, const Terminal& terminal) {
  constexpr size_t kChangesShown = 5;
  std::string text;
  if (bisection.slowdowns.empty()) text = paragraph(sentence_without_culprit(bisection), terminal, "");
  for (const Blame& blame : bisection.slowdowns) {
    text += paragraph(blame_sentence(bisection, blame), terminal, "");
    if (!blame.module) continue;
    text += diff_text(*blame.module, {kChangesShown}, terminal, kIndent);
    if (blame.module->changes.empty())
      text += paragraph("So the cause is in their order, their machine code or the runtime.", terminal);
    text += "\n";
  }
  if (!bisection.whole) return text;
  int64_t processes = 0;
  for (const Trial& trial : bisection.trials) processes += std::ssize(trial.process_medians_ns) + (trial.error ? 1 : 0);
  const bool has_whole = !bisection.slowdowns.empty() && bisection.over != "commit";
  text += paragraph(wg::format("{} in {}{}{}. Intervals are at 95%.", plural(std::ssize(bisection.trials), "trial"),
                               plural(processes, "process", "processes"),
                               bisection.metric.value_or(Metric::kBusy) == Metric::kBusy
                                   ? ""
                                   : wg::format(", by the {}", name_of(*bisection.metric)),
                               has_whole ? "; " + whole_phrase(bisection) : ""),
                    terminal, "");
  for (const std::string& note : bisection.notes) text += paragraph("Note: " + note + ".", terminal, "");
  return text;
}

}  // namespace wg::report
