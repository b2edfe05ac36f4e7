#pragma once

#include "explain/case.hpp"

namespace wg::explain {

// What a launch would take if it were another scenario. The model gives only the factor by which each part changes: the
// parts themselves come from counters and samples where there are any, and together they are held to the measured time.
class Estimator {
 public:
  // Of a case that ran, which must outlive it.
  explicit Estimator(const Case& subject);

  // The time that each unit needs at its peak.
  Times demands(const Scenario& scenario) const;
  double time_ns(const Scenario& scenario) const;

 private:
  bool misses_work() const;
  double units_together(const Times& times, const Scenario& scenario) const;
  double combined_ns(const Scenario& scenario) const;

  const Case& subject_;
  Times modelled_;
  Times known_;
  // To start and end a kernel, which no remedy changes.
  double fixed_ns_ = 0;
  double unexplained_ns_ = 0;
  double scale_ = 1;
};

}  // namespace wg::explain
