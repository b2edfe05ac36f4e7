#pragma once

#include <optional>

#include "explain/observation.hpp"
#include "explain/scenario.hpp"
#include "model/finding.hpp"
#include "sass/listing.hpp"

namespace wg::explain {

// A kernel as the rules see it, from whatever evidence there is.
struct Case {
  Card card;
  // Null where the code could not be read.
  const sass::Kernel* kernel = nullptr;
  // Null where nothing ran.
  const Observation* launch = nullptr;
  std::optional<analysis::Occupancy> occupancy;
  Scenario actual;
  // Of global memory, whether they come from a cache or not.
  double distinct_bytes = 0;
  // As for a sass::Profile. A launch is partial too if it does what a walk does not count, or less than the walk says.
  bool has_guesses = false;
  bool is_partial = false;

  // The best that there is. Without counters or code, only the recorded launch is known.
  Evidence evidence() const {
    return has_counters() ? Evidence::kCounters : kernel != nullptr ? Evidence::kMachineCode : Evidence::kTrace;
  }
  bool has_counters() const { return launch != nullptr && !launch->counters.empty(); }
};

// Both keep pointers to their arguments.
Case case_of_launch(const Observation& launch, const sass::Kernel* kernel, const Card& card);
Case case_of_code(const sass::Kernel& kernel);

}  // namespace wg::explain
