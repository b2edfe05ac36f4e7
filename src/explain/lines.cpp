#include "explain/lines.hpp"

#include <algorithm>

#include "base/files.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "explain/metrics.hpp"

namespace wg::explain {
namespace {

constexpr double kLeastLineShare = 0.03;
constexpr size_t kMostLines = 6;

// A cubin may name any file, and only sources belong in a report.
std::optional<std::string> text_of(const sass::SourceLine& source) {
  constexpr std::string_view kSources[] = {".cu", ".cuh", ".c", ".cc", ".cpp", ".h", ".hpp", ".inl", ".py"};
  const Path path = source.file;
  if (std::ranges::count(kSources, path.extension().string()) == 0 || !is_file(path)) return std::nullopt;
  const std::string content = try_read_file(path).value_or("");
  const std::vector<std::string_view> lines = split(content, '\n');
  if (source.line < 1 || source.line > std::ssize(lines)) return std::nullopt;
  return shorten(valid_utf8(trim(lines[source.line - 1])), 160);
}

double total_of(const std::map<std::string, double>& states) {
  double total = 0;
  for (const auto& [state, count] : states) total += count;
  return total;
}

std::vector<NamedShare> shares_by_reason(const std::map<std::string, double>& states) {
  std::map<std::string_view, double> reasons;
  for (const auto& [state, count] : states) reasons[stall_named(state).reason] += count;
  std::vector<NamedShare> shares;
  shares.reserve(reasons.size());
  for (const auto& [reason, count] : reasons) shares.push_back({std::string(reason), count / total_of(states)});
  std::ranges::stable_sort(shares, std::greater(), &NamedShare::share);
  return shares;
}

struct Line {
  std::map<std::string, double> states;
  // Its instruction with the most samples.
  size_t position = 0;
  double most = -1;
  std::vector<std::string> kinds;
};

}  // namespace

std::string place_of(const sass::Kernel& kernel, size_t position) {
  const int source = kernel.code[position].source;
  if (source < 0) return wg::format("+0x{:x}", position * sass::kInstructionBytes);
  return wg::format("{}:{}", Path(kernel.sources[source].file).filename().string(), kernel.sources[source].line);
}

std::vector<AnnotatedLine> annotate_lines(const sass::Kernel& kernel, std::span<const InstructionSamples> samples,
                                          std::span<const PlacedFinding> findings) {
  std::map<std::string, Line> by_place;
  double total = 0;
  for (const InstructionSamples& sampled : samples) {
    const size_t position = sampled.offset / sass::kInstructionBytes;
    if (position >= kernel.code.size()) continue;
    Line& line = by_place[place_of(kernel, position)];
    for (const auto& [state, count] : sampled.states) line.states[state] += count;
    const double count = total_of(sampled.states);
    if (count > line.most) line.most = count, line.position = position;
    total += count;
  }
  for (const auto& [finding, position] : findings) {
    if (!position) continue;
    Line& line = by_place[place_of(kernel, *position)];
    line.position = *position;
    line.kinds.push_back(finding.kind);
  }
  std::vector<std::pair<std::string, Line>> ranked(by_place.begin(), by_place.end());
  std::ranges::stable_sort(ranked, std::greater(), [](const auto& entry) { return total_of(entry.second.states); });
  std::vector<AnnotatedLine> lines;
  for (const auto& [place, line] : ranked) {
    const double count = total_of(line.states);
    if (line.kinds.empty() && (count <= kLeastLineShare * total || lines.size() >= kMostLines)) continue;
    const sass::Instruction& instruction = kernel.code[line.position];
    const auto text = instruction.source >= 0 ? text_of(kernel.sources[instruction.source]) : std::nullopt;
    AnnotatedLine& shown = lines.emplace_back(
        AnnotatedLine{.source = place, .text = text.value_or(instruction.text), .kinds = line.kinds});
    if (total > 0) shown.share = count / total;
    if (count > 0) shown.stall = shares_by_reason(line.states).front().name;
  }
  return lines;
}

std::vector<NamedShare> stalls_of(std::span<const InstructionSamples> samples) {
  std::map<std::string, double> states;
  for (const InstructionSamples& sampled : samples) {
    for (const auto& [state, count] : sampled.states) states[state] += count;
  }
  return total_of(states) > 0 ? shares_by_reason(states) : std::vector<NamedShare>();
}

}  // namespace wg::explain
