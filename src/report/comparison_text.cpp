#include "report/comparison_text.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "model/kernel_name.hpp"
#include "report/figures.hpp"
#include "report/module_diff_text.hpp"
#include "report/paragraph.hpp"
#include "report/ranking_text.hpp"
#include "report/results_export.hpp"
#include "report/table.hpp"

namespace wg::report {
namespace {

// Each of the three parts of the Markdown gets this much of a comment's 65,536 characters.
constexpr size_t kMarkdownPartBytes = 20'000;
// A kernel whose time moved by less than this share of the benchmark's explains nothing.
constexpr double kNegligibleShare = 0.0005;

Style style_of(Outcome outcome) {
  if (outcome == Outcome::kSlower || outcome == Outcome::kFailed) return Style::kBad;
  if (outcome == Outcome::kInconclusive || outcome == Outcome::kVanished) return Style::kWarning;
  return outcome == Outcome::kFaster || outcome == Outcome::kRecovered ? Style::kGood : Style::kPlain;
}

std::string duration_or_blank(std::optional<double> ns) { return ns ? format_duration(*ns) : ""; }

std::string flag_kinds(const Change& change, std::string_view separator) {
  std::vector<std::string_view> kinds;
  for (const Flag& flag : change.flags) {
    if (std::ranges::count(kinds, flag.kind) == 0) kinds.emplace_back(flag.kind);
  }
  return join(kinds, separator);
}

bool quotes_busy(const Change& change) { return change.metric.value_or(Metric::kBusy) == Metric::kBusy; }

std::string metric_name(const Change& change) {
  if (!change.metric) return {};
  return wg::format("{}{}", name_of(*change.metric), change.with_write_back.value_or(false) ? "+write-back" : "");
}

std::string clock_change(const Change& change) {
  const std::string text = format_change(change.rescaled_by.value_or(1));
  return text == format_change(1) ? "" : text;
}

std::string interval_of(std::optional<double> low, std::optional<double> high) {
  return low && high ? format_change(*low) + " to " + format_change(*high) : "";
}

// The time that was weighed but is not quoted, if it tells something else than the one that is.
const Figure* other_figure(const Change& change) {
  if (change.figures.size() != 2) return nullptr;
  const bool quotes_first = change.figures[0].metric == change.metric;
  const Figure& quoted = change.figures[quotes_first ? 0 : 1];
  const Figure& other = change.figures[quotes_first ? 1 : 0];
  const auto is_below = [](const Figure& a, const Figure& b) {
    return a.ratio_high.value_or(a.ratio) < b.ratio_low.value_or(b.ratio);
  };
  const bool apart = is_below(quoted, other) || is_below(other, quoted);
  const bool moved = other.verdict == Outcome::kSlower || other.verdict == Outcome::kFaster;
  const bool explains = other.verdict != quoted.verdict && (moved || change.verdict == Outcome::kInconclusive);
  return apart || explains ? &other : nullptr;
}

// Where all rows quote the busy time alike, a remark says whether it holds the write-back.
bool needs_metric_column(const Comparison& comparison) {
  std::set<bool> with_write_back;
  for (const Change& change : comparison.benchmarks) {
    if (!quotes_busy(change) || other_figure(change) != nullptr) return true;
    if (change.ratio) with_write_back.insert(change.with_write_back.value_or(false));
  }
  return with_write_back.size() > 1;
}

Table change_table(const Comparison& comparison, const std::vector<const Change*>& changes) {
  Table table{.columns = {benchmark_column(),
                          {"Metric"},
                          {"Old", Align::kRight},
                          {"New", Align::kRight},
                          {"Change", Align::kRight},
                          {"Interval", Align::kRight},
                          {"Clock", Align::kRight},
                          {"Can detect", Align::kRight},
                          {"Verdict"},
                          {"Flags", Align::kLeft, true}}};
  table.drop_order = {"Can detect", "Flags", "Clock", "Interval", "Old", "New"};
  const bool names_metrics = needs_metric_column(comparison);
  for (const Change* change : changes) {
    table.rows.push_back({change->name, names_metrics ? metric_name(*change) : "", duration_or_blank(change->old_ns),
                          duration_or_blank(change->new_ns), change->ratio ? format_change(*change->ratio) : "",
                          interval_of(change->ratio_low, change->ratio_high), clock_change(*change),
                          change->detectable ? format_percent(*change->detectable) : "",
                          Cell(std::string(name_of(change->verdict)), style_of(change->verdict)),
                          replace_all(flag_kinds(*change, ", "), "_", " ")});
    if (const Figure* other = other_figure(*change)) {
      table.rows.push_back({"", std::string(name_of(other->metric)), format_duration(other->old_ns),
                            format_duration(other->new_ns), format_change(other->ratio),
                            interval_of(other->ratio_low, other->ratio_high), "", "",
                            wg::format("({})", name_of(other->verdict)), ""});
      for (Cell& cell : table.rows.back()) cell.style = cell.text.empty() ? Style::kPlain : Style::kDim;
    }
  }
  table.drop_empty_columns();
  return table;
}

// The time against which a kernel's gain is weighed; nothing if the kernels moved only by noise.
std::optional<double> moved_busy_ns(const Change& change, double threshold) {
  if (!change.ratio) return std::nullopt;
  if (quotes_busy(change)) {
    const bool whole_trace = change.verdict != Outcome::kSame && !change.ratio_low;
    return whole_trace || std::abs(*change.ratio - 1) > threshold ? change.old_ns : std::nullopt;
  }
  // A span or a loop can move while every kernel stays as it was.
  double old_ns = 0;
  double gained_ns = 0;
  for (const KernelChange& kernel : change.kernels) {
    old_ns += kernel.old_ns;
    gained_ns += kernel.gained_ns();
  }
  return std::abs(gained_ns) > threshold * old_ns ? std::optional(old_ns) : std::nullopt;
}

Table kernel_table(const Change& change, double threshold, size_t top) {
  Table table{.columns = {{"Kernel", Align::kLeft, true},
                          {"Old", Align::kRight},
                          {"New", Align::kRight},
                          {"Change", Align::kRight},
                          {"Also different", Align::kLeft, true}}};
  table.drop_order = {"Old", "New", "Also different"};
  // XLA numbers its kernels anew in each compilation, so the diff of the instructions says it better.
  if (change.module && change.module->has_times()) return {};
  const std::optional<double> busy_ns = moved_busy_ns(change, threshold);
  int64_t left_out = 0;
  for (const KernelChange& kernel : change.kernels) {
    const std::string note = kernel.old_count == 0   ? "came"
                             : kernel.new_count == 0 ? "went"
                                                     : describe(kernel.differences);
    const double gained = kernel.gained_ns();
    const bool matters = busy_ns && std::abs(gained) > kNegligibleShare * *busy_ns;
    if (note.empty() && !matters) continue;
    if (table.rows.size() >= top) {
      ++left_out;
      continue;
    }
    table.rows.push_back({short_kernel_name(kernel.name), kernel.old_count > 0 ? format_duration(kernel.old_ns) : "",
                          kernel.new_count > 0 ? format_duration(kernel.new_ns) : "",
                          (gained > 0 ? "+" : "") + format_duration(gained, 3), note});
  }
  table.left_out = left_out;
  table.drop_empty_columns();
  return table;
}

struct ShownDiff {
  std::vector<std::string> sentences;
  Table table;
};

// Where the time stayed, other choices of the autotuner get a sentence, and no change gets none.
ShownDiff shown_diff(const Change& change, size_t top) {
  const bool is_same = change.verdict == Outcome::kSame;
  if (!change.module || (is_same && change.module->changes.empty())) return {};
  return {diff_sentences(*change.module),
          is_same && change.module->structural_change_count == 0 ? Table() : diff_table(*change.module, top)};
}

// What several benchmarks share is said once, so that it does not bury the rest.
struct Remarks {
  std::vector<std::string> shared;
  std::map<const Change*, std::vector<std::string>> own;
};

// "burst -> sustained" needs its kind in front; a sentence does not.
std::string remark_of(const Flag& flag) {
  return contains(flag.detail, " -> ") ? replace_all(flag.kind, "_", " ") + ": " + flag.detail : flag.detail;
}

Remarks remarks_of(const Comparison& comparison) {
  std::map<std::string, int64_t> uses;
  for (const Change& change : comparison.benchmarks) {
    for (const Flag& flag : change.flags) ++uses[remark_of(flag)];
  }
  Remarks remarks;
  if (!comparison.differences.empty())
    remarks.shared.push_back("Between the runs: " + describe(comparison.differences));
  const auto any = [&](const auto& holds) { return std::ranges::any_of(comparison.benchmarks, holds); };
  if (any([](const Change& change) { return change.with_write_back.value_or(false); })) {
    remarks.shared.push_back(
        wg::format("{} the time to store what a cold run leaves in L2",
                   needs_metric_column(comparison) ? "Write-back is" : "The times include the write-back:"));
  }
  if (any([](const Change& change) { return !clock_change(change).empty(); }))
    remarks.shared.emplace_back("Change leaves out what the card's clock did to the time, so it is not New over Old");
  if (any([](const Change& change) { return change.verdict == Outcome::kVanished; }) &&
      any([](const Change& change) { return change.verdict == Outcome::kAppeared; })) {
    remarks.shared.emplace_back(
        "Rows are paired by name. Give them one name in a suite, or time two files with 'warpgauge run NEW --against "
        "OLD'");
  }
  for (const auto& [text, count] : uses) {
    if (count > 1) remarks.shared.push_back(wg::format("In {} rows, {}", count, text));
  }
  for (const Change& change : comparison.benchmarks) {
    std::vector<std::string>& lines = remarks.own[&change];
    for (const Flag& flag : change.flags) {
      if (uses[remark_of(flag)] == 1) lines.push_back(remark_of(flag));
    }
    const bool unremarkable = change.verdict == Outcome::kSame && change.flags.empty();
    if (!change.differences.empty() && !unremarkable) lines.push_back(describe(change.differences));
  }
  return remarks;
}

std::vector<const Change*> by_urgency(const Comparison& comparison) {
  std::vector<const Change*> changes;
  changes.reserve(comparison.benchmarks.size());
  for (const Change& change : comparison.benchmarks) changes.push_back(&change);
  std::ranges::stable_sort(changes, {}, &Change::verdict);
  return changes;
}

std::string tally(const Comparison& comparison) {
  std::map<Outcome, int64_t> counts;
  for (const Change& change : comparison.benchmarks) ++counts[change.verdict];
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [outcome, count] : counts) parts.push_back(wg::format("{} {}", count, name_of(outcome)));
  return parts.empty() ? "no benchmarks" : join(parts, ", ");
}

// The worst slowdown, or else the best speed-up.
std::string largest_change(const Comparison& comparison) {
  for (const Outcome outcome : {Outcome::kSlower, Outcome::kFaster}) {
    std::vector<const Change*> moved;
    for (const Change& change : comparison.benchmarks) {
      if (change.verdict == outcome && change.ratio && change.old_ns && change.new_ns) moved.push_back(&change);
    }
    if (moved.empty()) continue;
    const Change& most =
        *std::ranges::max(moved, {}, [](const Change* each) { return std::abs(std::log(*each->ratio)); });
    return wg::format(" {} {}{}: {} -> {}{}, {}{}.", most.name, outcome == Outcome::kSlower ? "slowed" : "sped up",
                      moved.size() > 1 ? " most" : "", format_duration(*most.old_ns), format_duration(*most.new_ns),
                      metric_suffix(name_of(most.metric.value_or(Metric::kBusy))), format_change(*most.ratio),
                      clock_change(most).empty() ? "" : " once the change of clock is taken out");
  }
  return {};
}

std::string rules_line(const Comparison& comparison) {
  if (std::ranges::none_of(comparison.benchmarks, [](const Change& change) { return change.ratio_low.has_value(); }))
    return wg::format("Threshold {:g}%.", 100 * comparison.threshold);
  return wg::format("Threshold {:g}%; all intervals hold together with {:g}% confidence.", 100 * comparison.threshold,
                    100 * (1 - comparison.false_alarm_rate));
}

std::string markdown_details(const Comparison& comparison, Remarks& remarks, size_t top_kernels) {
  std::string text;
  for (const Change* change : by_urgency(comparison)) {
    const Table kernels = kernel_table(*change, comparison.threshold, top_kernels);
    const ShownDiff diff = shown_diff(*change, top_kernels);
    if (remarks.own[change].empty() && kernels.rows.empty() && diff.sentences.empty()) continue;
    std::string part = wg::format("\n#### {}: {}\n\n", escape_markdown(change->name), name_of(change->verdict));
    if (!diff.sentences.empty()) part += escape_markdown(join(diff.sentences, " ")) + "\n\n";
    if (!diff.table.rows.empty()) part += to_markdown(diff.table) + "\n";
    for (const std::string& line : remarks.own[change]) part += "- " + escape_markdown(line) + "\n";
    if (!kernels.rows.empty()) part += "\n" + to_markdown(kernels);
    if (text.size() + part.size() > kMarkdownPartBytes) return text + "\nThe HTML report has the rest.\n";
    text += part;
  }
  return text;
}

}  // namespace

std::string format_change(double ratio) {
  const double percent = 100 * (ratio - 1);
  if (std::abs(percent) < 0.005) return "0.00%";
  return wg::format("{:+.{}f}%", percent, std::abs(percent) < 9.995 ? 2 : std::abs(percent) < 99.95 ? 1 : 0);
}

std::string describe(const std::vector<Difference>& differences) {
  std::vector<std::string> parts;
  parts.reserve(differences.size());
  for (const auto& [what, before, after] : differences) parts.push_back(wg::format("{} {} -> {}", what, before, after));
  return join(parts, "; ");
}

std::string comparison_terminal(const Comparison& comparison, RowLimit limit, const Terminal& terminal) {
  const size_t top_kernels = limit.rows;
  std::vector<const Change*> changes;
  changes.reserve(comparison.benchmarks.size());
  for (const Change& change : comparison.benchmarks) changes.push_back(&change);
  const std::string counts = tally(comparison);
  std::string text =
      paragraph(counts + "." + largest_change(comparison), terminal, "") +
      wg::format("\nOld: {}\nNew: {}\n\n{}", printable(comparison.old_name), printable(comparison.new_name),
                 to_terminal(change_table(comparison, changes), terminal));
  Remarks remarks = remarks_of(comparison);
  for (const Change* change : by_urgency(comparison)) {
    const Table kernels = kernel_table(*change, comparison.threshold, top_kernels);
    const ShownDiff diff = shown_diff(*change, top_kernels);
    if (remarks.own[change].empty() && kernels.rows.empty() && diff.sentences.empty()) continue;
    text += wg::format("\n{}: {}\n", terminal.paint(printable(change->name), Style::kBold), name_of(change->verdict));
    for (const std::string& line : diff.sentences) text += paragraph(line, terminal);
    text += limit.to_terminal(diff.table, terminal, "  ");
    for (const std::string& line : remarks.own[change]) text += paragraph(line, terminal);
    text += limit.to_terminal(kernels, terminal, "  ");
  }
  text += "\n";
  for (const std::string& line : remarks.shared) text += paragraph(line, terminal, "");
  const std::string rules = rules_line(comparison);
  const bool overflows = terminal.must_fit && counts.size() + 2 + rules.size() > terminal.width;
  return text +
         wg::format("{}.{}{}\n", terminal.paint(counts, style_of(comparison.verdict)), overflows ? '\n' : ' ', rules);
}

std::string comparison_markdown(const Comparison& comparison, size_t top_kernels) {
  std::vector<const Change*> findings = by_urgency(comparison);
  const auto first_quiet = std::ranges::find_if(findings, [](const Change* c) { return c->verdict >= Outcome::kSame; });
  const std::vector<const Change*> quiet(first_quiet, findings.end());
  findings.erase(first_quiet, findings.end());
  Remarks remarks = remarks_of(comparison);

  std::string text =
      wg::format("### warpgauge: {}\n\nOld: {}. New: {}. {}\n\n{}\n", tally(comparison),
                 escape_markdown(comparison.old_name), escape_markdown(comparison.new_name), rules_line(comparison),
                 markdown_within(change_table(comparison, findings), kMarkdownPartBytes));
  for (size_t i = 0; i < std::min<size_t>(remarks.shared.size(), 10); ++i) {
    text += "- " + escape_markdown(shorten(remarks.shared[i], 400)) + "\n";
  }
  text += markdown_details(comparison, remarks, top_kernels);
  if (quiet.empty()) return text;
  return text + wg::format("\n<details><summary>{} without a change</summary>\n\n{}\n</details>\n",
                           plural(std::ssize(quiet), "benchmark"),
                           markdown_within(change_table(comparison, quiet), kMarkdownPartBytes));
}

std::string comparison_csv(const Comparison& comparison) {
  Table table;
  for (const char* title :
       {"name", "verdict", "old_ns", "new_ns", "ratio", "ratio_low", "ratio_high", "detectable", "noise_basis", "flags",
        "metric", "with_write_back", "rescaled_by", "device_ratio", "loop_ratio"}) {
    table.columns.push_back({title});
  }
  for (const Change& change : comparison.benchmarks) {
    const auto ratio_of = [&](size_t figure) {
      return change.figures.size() == 2 ? exact(change.figures[figure].ratio) : "";
    };
    table.rows.push_back({change.name, std::string(name_of(change.verdict)), exact(change.old_ns), exact(change.new_ns),
                          exact(change.ratio), exact(change.ratio_low), exact(change.ratio_high),
                          exact(change.detectable), change.noise_basis.value_or(""), flag_kinds(change, " "),
                          std::string(change.metric ? name_of(*change.metric) : ""),
                          change.with_write_back ? wg::format("{}", *change.with_write_back) : "",
                          exact(change.rescaled_by), ratio_of(0), ratio_of(1)});
  }
  return to_csv(table);
}

}  // namespace wg::report
