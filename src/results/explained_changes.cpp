#include "results/explained_changes.hpp"

#include <algorithm>
#include <cmath>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "model/kernel_name.hpp"

namespace wg::results {
namespace {

// Counters scatter by less.
constexpr double kNoticeableChange = 0.1;
// Caches move some bytes whatever a kernel does.
constexpr double kLeastBytes = 1 << 20;

// A kernel that runs in several shapes is explained for each, and the one that takes longest stands for it.
const KernelExplanation* explained(const Benchmark& row, std::string_view name) {
  if (!row.explanation) return nullptr;
  const KernelExplanation* longest = nullptr;
  for (const KernelExplanation& kernel : row.explanation->kernels) {
    if (kernel.name == name && (longest == nullptr || kernel.total_ns > longest->total_ns)) longest = &kernel;
  }
  return longest;
}

std::string kinds_text(const KernelExplanation& kernel) {
  std::vector<std::string_view> kinds;
  kinds.reserve(kernel.findings.size());
  for (const Finding& finding : kernel.findings) kinds.push_back(finding.kind);
  return kinds.empty() ? "none" : join(kinds, " and ");
}

// The largest change by ratio first.
template <typename Figures>
void add_figures(const std::optional<Figures>& before, const std::optional<Figures>& after, std::string_view suffix,
                 std::vector<Difference>& differences) {
  if (!before || !after) return;
  std::vector<std::pair<double, Difference>> changes;
  for (const auto& [key, figure] : *before) {
    if (!after->contains(key)) continue;
    const auto was = static_cast<double>(figure);
    const auto is = static_cast<double>(after->at(key));
    const bool is_size = key.ends_with("_bytes");
    if (!(std::abs(is - was) > std::max(kNoticeableChange * std::max(was, is), is_size ? kLeastBytes : 0))) continue;
    const auto text = [&](double value) {
      return is_size                                      ? format_bytes(value)
             : value >= 100 || value == std::round(value) ? format_count(std::llround(value))
                                                          : format_significant(value, 3);
    };
    changes.emplace_back(std::min(was, is) / std::max(was, is),
                         Difference{replace_all(key, "_", " ") + std::string(suffix), text(was), text(is)});
  }
  std::ranges::stable_sort(changes, {}, [](const auto& change) { return change.first; });
  for (auto& [ratio, difference] : changes) differences.push_back(std::move(difference));
}

std::vector<Difference> differences_of(const KernelExplanation& before, const KernelExplanation& after) {
  std::vector<Difference> differences;
  // Other evidence can show other things of the same kernel.
  if (before.evidence == after.evidence) {
    if (kinds_text(before) != kinds_text(after))
      differences.push_back({"findings", kinds_text(before), kinds_text(after)});
    if (before.bound && after.bound && before.bound != after.bound)
      differences.push_back({"bound", *before.bound, *after.bound});
  }
  add_figures(before.counters, after.counters, "", differences);
  add_figures(before.code, after.code, " in the code", differences);
  return differences;
}

}  // namespace

std::vector<Difference> explained_differences(const Benchmark& before, const Benchmark& after,
                                              std::string_view kernel) {
  const KernelExplanation* was = explained(before, kernel);
  const KernelExplanation* is = explained(after, kernel);
  return was != nullptr && is != nullptr ? differences_of(*was, *is) : std::vector<Difference>();
}

std::optional<Flag> why_slower(const Benchmark& before, const Benchmark& after) {
  if (!before.explanation || !after.explanation) return std::nullopt;
  const bool are_alone = before.kernels.size() == 1 && after.kernels.size() == 1;
  std::optional<Flag> flag;
  double most_ns = 0;
  for (const KernelExplanation& is : after.explanation->kernels) {
    const KernelExplanation* was = explained(before, are_alone ? before.kernels[0].name : is.name);
    const double gained_ns = was != nullptr ? is.total_ns.value_or(0) - was->total_ns.value_or(0) : 0;
    if (gained_ns <= most_ns || &is != explained(after, is.name)) continue;
    most_ns = gained_ns;
    constexpr size_t kMostParts = 7;
    std::vector<std::string> parts;
    for (const auto& [what, from, to] : differences_of(*was, is)) {
      if (parts.size() < kMostParts) parts.push_back(wg::format("{} {} -> {}", what, from, to));
    }
    const std::string_view compared = was->counters && is.counters ? "counters"
                                      : was->code && is.code       ? "sorts of instructions"
                                                                   : "findings";
    flag = Flag{"kernel_explained",
                wg::format("{} takes {} longer, with {}", shorten(short_kernel_name(is.name), 80),
                           format_duration(gained_ns, 3),
                           parts.empty() ? wg::format("the same {} as before", compared) : join(parts, "; "))};
  }
  return flag;
}

}  // namespace wg::results
