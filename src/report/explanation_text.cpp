#include "report/explanation_text.hpp"

#include <algorithm>
#include <set>
#include <span>

#include "base/units.hpp"
#include "model/distinct_names.hpp"
#include "model/kernel_name.hpp"
#include "report/figures.hpp"
#include "report/paragraph.hpp"
#include "report/step_text.hpp"
#include "report/table.hpp"

namespace wg::report {
namespace {

constexpr std::string_view kUnderKernel = "    ";

std::string spoken(const std::string& word) { return replace_all(word, "_", " "); }

std::string shares_text(const std::vector<NamedShare>& shares) {
  constexpr size_t kMostShares = 4;
  constexpr double kLeastShare = 0.05;
  std::vector<std::string> parts;
  for (const auto& [name, share] : shares) {
    if (parts.size() < kMostShares && share >= kLeastShare && name != "issuing")
      parts.push_back(spoken(name) + " " + format_percent(share));
  }
  return join(parts, ", ");
}

std::string resources_text(const KernelExplanation& kernel) {
  std::vector<std::string> parts;
  if (kernel.registers) parts.push_back(plural(*kernel.registers, "register"));
  if (kernel.shared_memory_bytes > 0) parts.push_back(format_bytes(*kernel.shared_memory_bytes) + " shared");
  if (kernel.local_memory_bytes > 0) {
    parts.push_back(format_bytes(*kernel.local_memory_bytes) + " local");
    if (kernel.spill_ns > 0) parts.back() += ", which costs an estimated " + format_duration(*kernel.spill_ns, 2);
  }
  if (kernel.occupancy) {
    parts.push_back("occupancy " + format_percent(*kernel.occupancy));
    if (*kernel.occupancy < 1) parts.back() += " by " + spoken(kernel.occupancy_limit.value_or("its shape"));
  }
  if (kernel.waves)
    parts.push_back(*kernel.waves < 0.01 ? "under 0.01 waves" : wg::format("{:.2f} waves", *kernel.waves));
  return join(parts, "; ");
}

std::string traffic_text(const KernelExplanation& kernel) {
  constexpr std::pair<const char*, const char*> kShown[] = {
      {"dram_read_bytes", "read from memory"}, {"dram_written_bytes", "written to it"}, {"l2_bytes", "through L2"}};
  std::vector<std::string> parts;
  for (const auto& [key, words] : kShown) {
    if (kernel.counters && kernel.counters->contains(key))
      parts.push_back(wg::format("{} {}", format_bytes(kernel.counters->at(key)), words));
  }
  return join(parts, ", ");
}

Table lines_table(const KernelExplanation& kernel) {
  Table table{
      {{"Line", Align::kLeft, true}, {"Samples", kRight}, {"Mostly"}, {"Finding"}, {"Code", Align::kLeft, true}}};
  table.drop_order = {"Mostly", "Finding"};
  for (const AnnotatedLine& line : kernel.lines) {
    table.rows.push_back({line.source, line.share ? format_percent(*line.share) : "", spoken(line.stall.value_or("")),
                          join(line.kinds, ", "), shorten(line.text, 100)});
  }
  table.drop_empty_columns();
  return table;
}

std::string kernel_text(const KernelExplanation& kernel, std::string_view title, const Terminal& terminal) {
  std::string text =
      terminal.paint(paragraph(title, terminal), Style::kBold) + paragraph(kernel.sentence, terminal, kUnderKernel);
  // The title names the kernel.
  std::vector<Finding> findings = kernel.findings;
  for (Finding& finding : findings) finding.kernel = finding.op = std::nullopt;
  Terminal narrower = terminal;
  narrower.width -= std::min(narrower.width / 2, kUnderKernel.size());
  const std::string listed = findings_text(findings, narrower);
  for (const std::string_view line : split(listed, '\n'))
    text += line.empty() ? "" : wg::format("{}{}\n", kUnderKernel, line);
  const std::pair<std::string_view, std::string> facts[] = {
      {kernel.evidence == Evidence::kCounters ? "Busy" : "Busy, by estimate", shares_text(kernel.units)},
      {"Warps wait for", kernel.findings.empty() && kernel.bound != "latency" ? "" : shares_text(kernel.stalls)},
      {"A launch moves", traffic_text(kernel)},
      {"Holds", resources_text(kernel)}};
  for (const auto& [name, fact] : facts)
    text += fact.empty() ? "" : paragraph(wg::format("{}: {}.", name, fact), terminal, kUnderKernel);
  // Healthy work gets no more than that, and offsets help nobody who has no finding to place.
  const auto is_telling = [&](const AnnotatedLine& line) {
    return !line.kinds.empty() ||
           (!line.source.starts_with('+') && (!kernel.findings.empty() || kernel.bound == "latency"));
  };
  if (std::ranges::any_of(kernel.lines, is_telling)) text += to_terminal(lines_table(kernel), terminal, kUnderKernel);
  for (const std::string& note : kernel.notes) text += paragraph("note: " + note + ".", terminal, kUnderKernel);
  return text;
}

std::string kinds_of(const KernelExplanation& kernel) {
  std::vector<std::string_view> kinds;
  kinds.reserve(kernel.findings.size());
  for (const Finding& finding : kernel.findings) kinds.push_back(finding.kind);
  return join(kinds, ", ");
}

// The code of a kernel for each architecture, of which those with the same findings are shown as one.
struct ListedKernel {
  std::string_view name;
  std::string short_name;
  const KernelExplanation* first = nullptr;
  std::string architectures;
};

std::vector<ListedKernel> listed_kernels(const Explanation& explanation) {
  std::vector<ListedKernel> listed;
  std::map<std::pair<std::string_view, std::string>, size_t> places;
  std::map<std::string_view, std::string> short_names;
  for (const KernelExplanation& kernel : explanation.kernels) {
    const auto [place, is_new] = places.try_emplace({kernel.name, kinds_of(kernel)}, listed.size());
    if (is_new) listed.push_back({kernel.name, "", &kernel});
    listed[place->second].architectures += (is_new ? "" : " ") + *kernel.architecture;
    short_names.try_emplace(kernel.name, short_kernel_name(kernel.name));
  }
  std::vector<ShortenedName> names;
  names.reserve(short_names.size());
  for (auto& [name, short_name] : short_names) names.push_back({name, &short_name});
  add_telling_words(std::move(names));
  for (ListedKernel& kernel : listed) kernel.short_name = short_names.at(kernel.name);
  return listed;
}

Table kernels_table(const std::vector<ListedKernel>& listed, size_t rows) {
  Table table{{{"Kernel", Align::kLeft, true},
               {"GPU", Align::kLeft, true},
               {"Registers", kRight},
               {"Static shared", kRight},
               {"Local", kRight},
               {"Occupancy", kRight},
               {"Findings", Align::kLeft, true}}};
  table.drop_order = {"Static shared", "Occupancy", "Registers", "Local", "GPU"};
  for (const auto& [name, short_name, kernel, architectures] : std::span(listed).first(std::min(rows, listed.size()))) {
    table.rows.push_back({short_name, architectures, format_count(*kernel->registers),
                          format_bytes(*kernel->shared_memory_bytes), format_bytes(*kernel->local_memory_bytes),
                          kernel->occupancy ? format_percent(*kernel->occupancy) : "", kinds_of(*kernel)});
  }
  table.left_out = beyond(listed.size(), rows);
  table.drop_empty_columns();
  return table;
}

}  // namespace

std::string explanation_text(const Explanation& explanation, const Terminal& terminal) {
  std::string text;
  for (const KernelExplanation& kernel : explanation.kernels) {
    std::string title = shorten(short_kernel_name(kernel.name), 100);
    if (kernel.op && *kernel.op != kernel.name) title += " of " + *kernel.op;
    if (kernel.total_ns) title += ": " + format_duration(*kernel.total_ns);
    if (kernel.count > 1) title += wg::format(" in {} launches", format_count(*kernel.count));
    text += kernel_text(kernel, title, terminal);
  }
  return text;
}

std::string file_explanation_text(const Explanation& explanation, size_t rows, const Terminal& terminal) {
  const std::vector<KernelExplanation>& kernels = explanation.kernels;
  if (kernels.size() == 1 && kernels[0].total_ns) return explanation_text(explanation, terminal);
  const std::vector<ListedKernel> listed = listed_kernels(explanation);
  std::set<std::string_view> all;
  std::set<std::string_view> faulty;
  std::string details;
  bool lacks_lines = false;
  for (size_t i = 0; i < listed.size(); ++i) {
    const KernelExplanation& kernel = *listed[i].first;
    all.insert(kernel.name);
    if (!kernel.findings.empty()) faulty.insert(kernel.name);
    if (i >= rows || (kernel.findings.empty() && kernel.notes.empty())) continue;
    lacks_lines |=
        std::ranges::any_of(kernel.lines, [](const AnnotatedLine& line) { return line.source.starts_with('+'); });
    details +=
        "\n" + kernel_text(kernel, wg::format("{} for {}", shorten(listed[i].short_name, 100), *kernel.architecture),
                           terminal);
  }
  std::string text =
      paragraph(wg::format("The code alone {} {}. Faults of addresses, branches, atomics or the grid, and "
                           "what any fault costs, need 'warpgauge run --explain'.",
                           faulty.empty() ? "shows no fault in"
                                          : wg::format("suggests a fault in {} of", format_count(std::ssize(faulty))),
                           plural(all.size(), "kernel")),
                terminal, "");
  text += "\n" + to_terminal_with_top(kernels_table(listed, rows), terminal) + details + "\n";
  for (const std::string& note : explanation.notes) text += paragraph("note: " + note + ".", terminal, "");
  const bool has_several =
      std::ranges::any_of(std::span(listed).first(std::min(rows, listed.size())),
                          [](const ListedKernel& each) { return contains(each.architectures, " "); });
  return text +
         paragraph(
             wg::format("{}Occupancy leaves out dynamic shared memory, and is for 256 threads unless the code names a "
                        "number.{}",
                        has_several ? "Where a row lists several architectures, its figures are of the first. " : "",
                        lacks_lines ? " Compile with -lineinfo to see source lines." : ""),
             terminal, "");
}

}  // namespace wg::report
