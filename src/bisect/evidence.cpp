#include "bisect/evidence.hpp"

#include <algorithm>
#include <cmath>

#include "base/statistics.hpp"

namespace wg::bisect {
namespace {

// For each look at the data, since a duel looks after every pair of processes.
constexpr double kFalseAlarm = 0.001;
constexpr double kMiss = 0.025;
// The degrees of freedom that the processes' own intervals count for.
constexpr double kOwnDegrees = 3;
// It takes this many a side to rule a slowdown out, and a single one to go on, which a later duel checks.
constexpr size_t kLeastToAcquit = 3;
// Timers have steps, so processes can agree exactly.
constexpr double kLeastVariance = 1e-8;
constexpr double kDisturbedVariance = 4;

double square(double value) { return value * value; }

double reach(double variance, double degrees, double tail) {
  return degrees > 0 ? student_t_quantile(1 - tail, degrees) * std::sqrt(variance) : HUGE_VAL;
}

}  // namespace

bool Evidence::sample(const Choice& choice, bool keep) {
  Record& record = records_[choice];
  // What has run before more likely failed of something else, such as a neighbour that took the memory.
  constexpr int kTries = 3;
  std::optional<Reading> reading;
  for (int tries = record.failed ? 0 : record.levels.empty() ? 1 : kTries; tries > 0 && !reading; --tries)
    reading = measure_(choice, keep);
  record.failed = !reading;
  if (!reading) return false;
  record.levels.push_back(std::log(reading->time_ns));
  if (reading->variance) own_variances_.push_back(*reading->variance);
  return true;
}

bool Evidence::runs(const Choice& choice) {
  return records_[choice].levels.empty() ? sample(choice, false) : !records_[choice].failed;
}

double Evidence::level(const Choice& choice) const { return median(records_.at(choice).levels); }

bool Evidence::take_more_care() { return ++least_processes_ <= std::min(policy_.most_processes, kLeastToAcquit); }

std::pair<double, double> Evidence::noise() const {
  double degrees = own_variances_.empty() ? 0 : kOwnDegrees;
  double squares = degrees * median(own_variances_);
  for (const auto& [choice, record] : records_) {
    const double more = std::max<double>(std::ssize(record.levels) - 1, 0);
    degrees += more;
    squares += more * square(standard_deviation(record.levels));
  }
  return {std::max(squares / std::max(degrees, 1.0), kLeastVariance), degrees};
}

Duel Evidence::duel(const Choice& before, const Choice& after, bool proof) {
  // Keeps the interval of a useless measurement a finite number.
  constexpr double kLongestReach = 20;
  const double threshold = std::log1p(policy_.threshold);
  std::array<std::vector<double>, 2> levels;
  for (size_t count = 1;; ++count) {
    // Old, new, new, old: a steady drift cancels.
    for (const size_t side : {1 - count % 2, count % 2}) {
      const Choice& choice = side == 0 ? before : after;
      if (!sample(choice, proof && count == 1)) return {};
      levels[side].push_back(records_[choice].levels.back());
    }
    const auto [pooled, degrees] = noise();
    const double own = square(standard_deviation(levels[0])) + square(standard_deviation(levels[1]));
    const double variance = std::max(2 * pooled, own) / static_cast<double>(count);
    const double change = mean(levels[1]) - mean(levels[0]);
    const double doubt = std::min(reach(variance, degrees, kMiss), kLongestReach);
    const double margin = reach(variance, degrees, kFalseAlarm);
    Duel result{Outcome::kInconclusive,
                {std::exp(mean(levels[0])), std::exp(mean(levels[1])), std::exp(change), std::exp(change - doubt),
                 std::exp(change + doubt)}};
    // Where processes stray further than they say, two in a row can.
    const bool is_disturbed = pooled > kDisturbedVariance * median(own_variances_);
    const size_t least = least_processes_ + (!proof ? 0 : is_disturbed ? 3 : 1);
    const bool is_last = count >= policy_.most_processes;
    const bool may_acquit = is_last || count >= kLeastToAcquit || change < -margin;
    if (change > threshold && change > margin) result.verdict = Outcome::kSlower;
    if (change <= threshold && change + doubt <= 2 * threshold && may_acquit) result.verdict = Outcome::kSame;
    if (is_last || (count >= least && result.verdict != Outcome::kInconclusive)) return result;
  }
}

// Wald's sequential test between the two levels. A time that fits neither, or processes on both sides, take more.
std::optional<bool> Evidence::is_slow(const Choice& choice, const Choice& fast, const Choice& slow) {
  constexpr double kLogOdds = 6;
  if (!runs(choice)) return std::nullopt;
  while (true) {
    const std::vector<double>& levels = records_[choice].levels;
    const double gap = level(slow) - level(fast);
    const double middle = level(fast) + gap / 2;
    const double offset = level(choice) - middle;
    const auto [variance, degrees] = noise();
    const double cautious = square(reach(variance, degrees, kMiss) / normal_quantile(1 - kMiss));
    const auto is_beside = [&](double each) { return (each - middle) * offset > 0; };
    const bool fits = levels.size() >= kLeastToAcquit ||
                      (std::ranges::all_of(levels, is_beside) && (levels.size() > 1 || std::abs(offset) > gap / 4));
    const bool is_clear = fits && static_cast<double>(levels.size()) * gap * std::abs(offset) > kLogOdds * cautious;
    if ((is_clear && levels.size() >= least_processes_) || levels.size() >= policy_.most_processes) return offset > 0;
    if (!sample(choice, false)) return std::nullopt;
  }
}

bool Evidence::seems_slower(const Choice& before, const Choice& after, double gap) {
  const double threshold = std::log1p(policy_.threshold);
  if (!runs(before) || !runs(after)) return false;
  while (true) {
    const size_t old_count = records_[before].levels.size();
    const size_t new_count = records_[after].levels.size();
    const auto [variance, degrees] = noise();
    const double change = level(after) - level(before);
    const double doubt =
        reach(variance / static_cast<double>(old_count) + variance / static_cast<double>(new_count), degrees, kMiss);
    if (change > threshold && change > doubt) return true;
    if (change + doubt <= std::max(2 * threshold, gap / 4) || std::min(old_count, new_count) >= policy_.most_processes)
      return false;
    if (!sample(old_count < new_count ? before : after, false)) return false;
  }
}

}  // namespace wg::bisect
