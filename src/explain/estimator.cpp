#include "explain/estimator.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "explain/metrics.hpp"

namespace wg::explain {
namespace {

constexpr double kLaunchNs = 1500;
// Parts that overlap add up as a norm does: the largest counts fully, and one of half its size by 1.5%.
constexpr double kOrder = 4;
// Of its peak, what memory can sustain; and the share at which queues at any other unit already set the pace.
constexpr double kDramEfficiency = 0.92;
constexpr double kEfficiency = 0.85;
// Waits that take this many times longer than the model says are something else.
constexpr double kLongestWaits = 2;

double total_wait_ns(const Times& times) { return std::reduce(times.wait_ns.begin(), times.wait_ns.end()); }
double raised(double ns) { return std::pow(ns, kOrder); }
double root(double sum) { return std::pow(std::max(sum, 0.0), 1 / kOrder); }

}  // namespace

Estimator::Estimator(const Case& subject)
    : subject_(subject), modelled_(price(subject.actual, subject.card, subject.launch->clock_mhz)), known_(modelled_) {
  const Observation& launch = *subject.launch;
  fixed_ns_ = std::min(kLaunchNs, 0.9 * launch.time_ns);
  const double net_ns = launch.time_ns - fixed_ns_;
  if (subject.is_partial) {
    const double factor = net_ns / combined_ns(subject.actual);
    for (double& unit : known_.unit_ns) unit *= factor;
    for (double& wait : known_.wait_ns) wait *= factor;
    known_[Unit::kBlocks] = modelled_[Unit::kBlocks];
  }
  for (size_t i = 0; i < kUnits; ++i) {
    const auto unit = static_cast<Unit>(i);
    const double longest_ns = launch.time_ns / (is_in_sm(unit) ? subject.actual.imbalance : 1);
    std::optional<double> counted_ns = busy_ns_of(unit, launch);
    // L2 counts the cycles in which an update enters, and not those that it waits for the one before.
    if (unit == Unit::kAtomics && subject.kernel != nullptr && !subject.has_guesses)
      counted_ns = std::max(counted_ns.value_or(0), known_[unit]);
    known_[unit] = std::min(counted_ns.value_or(known_[unit]), longest_ns);
  }
  if (subject.has_counters()) known_[Unit::kDram] = modelled_[Unit::kDram];

  const double expected_ns = total_wait_ns(known_);
  const double left = raised(net_ns) - units_together(known_, subject.actual);
  const double waits_ns =
      std::clamp(root(left), std::min(expected_ns, net_ns / 2), (misses_work() ? 1 : kLongestWaits) * expected_ns);
  const std::array<double, kWaits> shares = wait_shares_of(launch.samples).value_or(known_.wait_ns);
  const double whole = std::reduce(shares.begin(), shares.end());
  for (size_t i = 0; i < kWaits; ++i) known_.wait_ns[i] = waits_ns * shares[i] / whole;
  unexplained_ns_ = root(left - raised(waits_ns));
  scale_ = net_ns / combined_ns(subject.actual);
}

Times Estimator::demands(const Scenario& scenario) const {
  Times times = price(scenario, subject_.card, subject_.launch->clock_mhz);
  const auto restate = [](auto& parts, const auto& modelled, const auto& known, double otherwise) {
    for (size_t i = 0; i < parts.size(); ++i)
      parts[i] = modelled[i] > 0 ? known[i] * parts[i] / modelled[i] : known[i] * otherwise + parts[i];
  };
  const double pace = times[Wait::kExecution] / modelled_[Wait::kExecution];
  restate(times.unit_ns, modelled_.unit_ns, known_.unit_ns, 1);
  restate(times.wait_ns, modelled_.wait_ns, known_.wait_ns, pace);
  return times;
}

// A walk takes one side of a branch on data, where a real warp often takes both. If issuing is a large part of the
// time already, the rest is likely more of the same.
bool Estimator::misses_work() const {
  constexpr double kMuch = 0.3;
  return subject_.has_guesses && !subject_.has_counters() && known_[Unit::kIssue] > kMuch * subject_.launch->time_ns;
}

double Estimator::units_together(const Times& times, const Scenario& scenario) const {
  double sum = 0;
  for (size_t i = 0; i < kUnits; ++i) {
    const auto unit = static_cast<Unit>(i);
    const double efficiency = unit == Unit::kDram ? kDramEfficiency : kEfficiency;
    sum += raised(times[unit] * (is_in_sm(unit) ? scenario.imbalance : 1) / efficiency);
  }
  return sum;
}

double Estimator::combined_ns(const Scenario& scenario) const {
  const Times times = demands(scenario);
  // Whatever it is, more SMs share it.
  double unexplained_ns = unexplained_ns_ * scenario.unexplained * scenario.imbalance / subject_.actual.imbalance;
  if (misses_work()) unexplained_ns *= times[Unit::kIssue] / known_[Unit::kIssue];
  return root(units_together(times, scenario) + raised(total_wait_ns(times)) + raised(unexplained_ns));
}

double Estimator::time_ns(const Scenario& scenario) const {
  // No unit can pass its peak.
  const double floor_ns = std::ranges::max(demands(scenario).unit_ns);
  return std::max(fixed_ns_ + scale_ * combined_ns(scenario), std::min(fixed_ns_ + floor_ns, subject_.launch->time_ns));
}

}  // namespace wg::explain
