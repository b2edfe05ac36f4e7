#include "measure/race.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "base/statistics.hpp"

namespace wg::measure {
namespace {

// Each runner is tested in every round, and leaving is final.
constexpr double kErrorsToLeave = 3.2;
constexpr double kErrorsToWin = 2.2;
constexpr size_t kRoundsToShowNoise = 5;
// A lone sample may have met an interrupt.
constexpr double kLoneSampleFactor = 4;
constexpr double kInterruptNs = 30'000;
// The mean of the middle half varies by this much more than the mean of all.
constexpr double kTrimmingCost = 1.1;

// Disturbances only add time, so the lower of two is the better guess.
double level_of(std::vector<double> times) {
  std::ranges::sort(times);
  if (times.size() < 3) return times.front();
  const size_t cut = (times.size() + 1) / 4;
  return mean(std::span(times).subspan(cut, times.size() - 2 * cut));
}

}  // namespace

Race::Race(size_t candidates, const RaceRules& rules) : rules_(rules), entrants_(candidates), runners_(candidates) {
  std::iota(runners_.begin(), runners_.end(), 0);
}

void Race::add(size_t runner, double ns) { entrants_[runner].times.push_back(ns); }

void Race::estimate() {
  std::vector<double> noises;
  for (const size_t runner : runners_) {
    Entrant& entrant = entrants_[runner];
    entrant.level_ns = std::max(level_of(entrant.times), rules_.step_ns);
    noises.push_back(robust_deviation(entrant.times) / entrant.level_ns);
  }
  const double common = median(noises);
  const auto count = static_cast<double>(rounds_);
  // A few samples can agree by chance, so the usual noise fades only slowly.
  const double usual_weight = std::min(1.0, std::pow((kRoundsToShowNoise - 1) / count, 2));
  for (size_t i = 0; i < runners_.size(); ++i) {
    Entrant& entrant = entrants_[runners_[i]];
    const double usual_ns =
        std::hypot(rules_.usual_noise * entrant.level_ns, std::max(rules_.usual_noise_ns, rules_.step_ns));
    const double seen_ns = std::max(noises[i], common) * entrant.level_ns;
    const double noise_ns = std::max({usual_weight * usual_ns, seen_ns, rules_.step_ns / 2});
    entrant.error_ns = rounds_ > 1 ? kTrimmingCost * noise_ns / std::sqrt(count)
                                   : std::max(kLoneSampleFactor * noise_ns, kInterruptNs);
  }
}

size_t Race::leader() const {
  return std::ranges::min(runners_, {}, [&](size_t runner) { return level_ns(runner); });
}

double Race::errors_past_tie(size_t one, size_t other) const {
  const double allowed_ns = std::max(rules_.tie * level_ns(other), rules_.step_ns) + rules_.slack_ns;
  return (level_ns(one) - level_ns(other) - allowed_ns) /
         std::hypot(entrants_[one].error_ns, entrants_[other].error_ns);
}

void Race::end_round() {
  ++rounds_;
  estimate();
  const size_t best = leader();
  std::erase_if(runners_, [&](size_t runner) { return errors_past_tie(runner, best) > kErrorsToLeave; });
}

bool Race::is_decided() const {
  if (rounds_ == 0) return false;
  if (runners_.size() == 1) return true;
  const auto cannot_beat_first = [&](size_t runner) { return errors_past_tie(runners_[0], runner) < -kErrorsToWin; };
  return rounds_ >= kRoundsToShowNoise && std::ranges::all_of(std::span(runners_).subspan(1), cannot_beat_first);
}

bool Race::ties_with_best(size_t candidate) const {
  return std::ranges::binary_search(runners_, candidate) && errors_past_tie(candidate, leader()) <= 0;
}

size_t Race::winner() const {
  return *std::ranges::find_if(runners_, [&](size_t runner) { return ties_with_best(runner); });
}

}  // namespace wg::measure
