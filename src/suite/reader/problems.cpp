#include "suite/reader/problems.hpp"

#include <algorithm>

#include "base/format.hpp"

namespace wg::suite {

void Problems::add(const SuiteValue& problem, Job& job) {
  const std::string& name = problem.as_word();
  if (name.empty()) throw problem.error("the problem's name is empty");
  if (job.kind == "command") {
    throw problem.error("a command paces itself, so it cannot be ranked beside work that warpgauge paces",
                        "Compare it with 'warpgauge compare'.");
  }
  const auto in_another_group = [&](const Case& item) { return item.rank_group != job.cases[0].rank_group; };
  if (std::ranges::any_of(job.cases, in_another_group)) {
    throw problem.error(wg::format("'{}' sweeps over several problems", job.name),
                        "Give each size an entry of its own.");
  }
  // Left to themselves, a module would be warm and a kernel cold.
  Settings& settings = job.settings;
  if (!settings.cache && settings.mode != ModeChoice::kSustained) settings.cache = Cache::kCold;
  const Job& first = first_.try_emplace(name, job).first->second;
  if (first.settings.mode.value_or(ModeChoice::kBurst) != settings.mode.value_or(ModeChoice::kBurst) ||
      first.settings.cache.value_or(Cache::kWarm) != settings.cache.value_or(Cache::kWarm)) {
    throw problem.error(wg::format("'{}' has another mode or cache than '{}'", job.name, first.name),
                        "Rivals must be timed alike; put these keys under [defaults].");
  }
  for (Case& item : job.cases) {
    item.rank_group = name;
    item.baseline = first.cases[0].baseline.value_or(first.cases[0].name);
  }
}

}  // namespace wg::suite
