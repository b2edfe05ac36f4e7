#include "report/module_diff_text.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "report/comparison_text.hpp"
#include "report/figures.hpp"
#include "report/paragraph.hpp"

namespace wg::report {
namespace {

std::string gained_time(std::optional<double> ns) {
  return ns ? (*ns > 0 ? "+" : "") + format_duration(*ns, 3) : "unknown";
}

std::string gained_amount(std::optional<double> before, std::optional<double> after, std::string_view unit) {
  if (!before || !after) return "unpriced";
  const double size = std::abs(*after - *before);
  if (size == 0) return "";
  const std::string amount = size < 1000 ? wg::format("{:.0f} {}", size, unit) : format_si(size, unit);
  return wg::format("{}{}", *after > *before ? "+" : "-", trim(amount));
}

std::string short_source(const ModuleChange& change) {
  return change.source ? change.source->substr(change.source->rfind('/') + 1) : "";
}

std::string causes_text(const ModuleChange& change) {
  std::vector<std::string_view> names;
  names.reserve(change.causes.size());
  for (const ChangeCause cause : change.causes) names.push_back(name_of(cause));
  return join(names, " or ");
}

std::string details_of(const ModuleChange& change) {
  std::vector<std::string> parts;
  for (const Difference& difference : change.differences) {
    const auto& [what, before, after] = difference;
    if (what == "operations") {
      if (after != "none") parts.push_back("with " + after);
      if (before != "none") parts.push_back("without " + before);
    } else if (what == "backend") {
      parts.push_back(wg::format("{} -> {}", before, after));
    } else {
      parts.push_back(report::describe(std::vector{difference}));
    }
  }
  return join(parts, "; ");
}

std::string_view what_happened(const ModuleChange& change) {
  constexpr std::string_view kPhrases[] = {"is new",        "is gone", "was split",         "was merged",
                                           "was regrouped", "changed", "changed algorithm", "is unchanged"};
  return kPhrases[static_cast<size_t>(change.kind)];
}

std::string first_change_sentence(const ModuleDiff& diff) {
  constexpr size_t kLongestDetails = 100;
  const ModuleChange& first = diff.changes.front();
  const std::string details = shorten(details_of(first), kLongestDetails);
  const std::string subject = wg::format("{}{}{} {}{}", first.work, first.source ? " at " + short_source(first) : "",
                                         first.count > 1 ? wg::format(", in {} places,", first.count) : "",
                                         what_happened(first), details.empty() ? "" : " (" + details + ")");
  if (!diff.has_times())
    return subject +
           (diff.changes.size() > 1 ? ". It ranks first by flops and bytes; there are no kernel times." : ".");
  return wg::format("{}: {}; the whole module moved by {}.", subject, gained_time(first.gained_ns()),
                    gained_time(*diff.after.time_ns - *diff.before.time_ns));
}

std::string tally_sentence(const ModuleDiff& diff) {
  const auto part = [&](const auto& belongs, std::string_view noun, std::string_view nouns, double& rest_ns) {
    double ns = 0;
    for (const ModuleChange& change : diff.changes) ns += belongs(change) ? change.gained_ns().value_or(0) : 0;
    rest_ns -= ns;
    const auto count = std::ranges::count_if(diff.changes, belongs);
    if (count == 0) return "no " + std::string(noun);
    return plural(count, noun, nouns) + (diff.has_times() ? " (" + gained_time(ns) + ")" : "");
  };
  double rest_ns = diff.after.time_ns.value_or(0) - diff.before.time_ns.value_or(0);
  std::string text =
      part([](const ModuleChange& each) { return each.is_structural(); }, "structural change", "", rest_ns);
  if (text[0] == 'n') text[0] = 'N';
  if (std::ranges::any_of(diff.changes, &ModuleChange::is_autotuning))
    text += ", " + part([](const ModuleChange& each) { return each.is_autotuning(); }, "change by autotuning",
                        "changes by autotuning", rest_ns);
  const int64_t was = diff.before.instruction_count;
  const int64_t is = diff.after.instruction_count;
  const std::string instructions = format_count(is) + (is == 1 ? " instruction" : " instructions");
  text +=
      was == is ? wg::format(", in {}", instructions) : wg::format(", from {} to {}", format_count(was), instructions);
  return text + (diff.has_times() ? wg::format("; the rest moved by {}.", gained_time(rest_ns)) : ".");
}

// For choosing the rows to show.
double size_of(const ModuleChange& change, const ModuleDiff& diff) {
  if (diff.has_times()) return std::abs(change.gained_ns().value_or(HUGE_VAL));
  if (!change.before.flops || !change.after.flops) return HUGE_VAL;
  const auto operations = [](const DiffSide& side) { return *side.flops + side.transcendentals.value_or(0); };
  return std::abs((operations(change.after) - operations(change.before)) /
                      std::max({diff.before.operations(), diff.after.operations(), 1.0}) +
                  (*change.after.bytes_accessed - *change.before.bytes_accessed) /
                      std::max({diff.before.bytes_accessed, diff.after.bytes_accessed, 1.0}));
}

std::string names_in_one_place(const DiffSide& side, int64_t places) {
  constexpr size_t kMostNames = 2;
  const size_t count = side.instructions.size() / static_cast<size_t>(std::max<int64_t>(places, 1));
  return join(std::span(side.instructions).first(std::min(count, kMostNames)), " + ") +
         (count > kMostNames ? wg::format(" + {} more", count - kMostNames) : "");
}

std::vector<Cell> row_of(const ModuleChange& change, bool has_times) {
  const auto time_of = [](const DiffSide& side) {
    return side.instructions.empty() ? "" : short_duration(side.time_ns);
  };
  const DiffSide& shown = change.after.instructions.empty() ? change.before : change.after;
  return {(change.count > 1 ? format_times(change.count) + " " : "") + std::string(name_of(change.kind)),
          change.work,
          names_in_one_place(shown, change.count),
          short_source(change),
          time_of(change.before),
          time_of(change.after),
          has_times ? gained_time(change.gained_ns()) : "",
          has_times ? "" : gained_amount(change.before.flops, change.after.flops, "FLOP"),
          has_times || !change.before.flops || !change.after.flops
              ? ""
              : gained_amount(change.before.transcendentals, change.after.transcendentals, ""),
          has_times ? "" : gained_amount(change.before.bytes_accessed, change.after.bytes_accessed, "B"),
          causes_text(change),
          details_of(change)};
}

}  // namespace

std::vector<std::string> diff_sentences(const ModuleDiff& diff) {
  std::vector<std::string> sentences{tally_sentence(diff)};
  // Where nothing structural happened, that is the conclusion.
  if (!diff.changes.empty() && (diff.structural_change_count > 0 || diff.changes[0].kind == ChangeKind::kUnchanged))
    sentences.insert(sentences.begin(), first_change_sentence(diff));
  for (const std::string& note : diff.notes) sentences.push_back("Note: " + note + ".");
  return sentences;
}

Table diff_table(const ModuleDiff& diff, size_t top) {
  Table table{.columns = {{"What"},
                          {"Work", Align::kLeft, true},
                          {"Instruction", Align::kLeft, true},
                          {"Source", Align::kLeft, true},
                          {"Old", kRight},
                          {"New", kRight},
                          {"Change", kRight},
                          {"Flops", kRight},
                          {"Transcendentals", kRight},
                          {"Bytes", kRight},
                          {"Cause"},
                          {"Also different", Align::kLeft, true}}};
  table.drop_order = {"Old", "New", "Instruction", "Also different", "Transcendentals", "Flops"};
  std::vector<const ModuleChange*> shown;
  shown.reserve(diff.changes.size());
  for (const ModuleChange& change : diff.changes) shown.push_back(&change);
  if (shown.size() > top) {
    // The sentence is about the first.
    std::stable_sort(shown.begin() + 1, shown.end(), [&](const ModuleChange* a, const ModuleChange* b) {
      return size_of(*a, diff) > size_of(*b, diff);
    });
    shown.resize(top);
    std::ranges::sort(shown);
  }
  for (const ModuleChange* change : shown) table.rows.push_back(row_of(*change, diff.has_times()));
  table.drop_empty_columns();
  table.left_out = diff.changes.size() - shown.size();
  return table;
}

std::string diff_text(const ModuleDiff& diff, RowLimit limit, const Terminal& terminal, std::string_view indent) {
  std::string text;
  for (const std::string& sentence : diff_sentences(diff)) text += paragraph(sentence, terminal, indent);
  return text + limit.to_terminal(diff_table(diff, limit.rows), terminal, indent);
}

}  // namespace wg::report
