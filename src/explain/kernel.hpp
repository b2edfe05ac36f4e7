#pragma once

#include <cstdint>
#include <optional>

#include "analysis/peaks.hpp"
#include "explain/observation.hpp"
#include "model/card.hpp"
#include "model/explanation.hpp"
#include "sass/listing.hpp"

namespace wg::explain {

struct ExplainedLaunch {
  KernelExplanation explanation;
  // The time that their traffic and their arithmetic need at the card's peaks, where counters tell.
  std::optional<double> memory_ns;
  std::optional<double> compute_ns;
  analysis::Math math = analysis::Math::kF32;
};

// The launches in one execution that have the kernel and the shape of the one that was observed.
struct Launches {
  int64_t count = 1;
  double total_ns = 0;
};

// Its times and estimates are for all of `alike`. `kernel` is null where the code could not be read.
ExplainedLaunch explain_launch(const Observation& launch, const sass::Kernel* kernel, const Card& card,
                               const Launches& alike);

// What needs no launch.
KernelExplanation explain_code(const sass::Kernel& kernel);

}  // namespace wg::explain
