#pragma once

#include "measure/sampler.hpp"

namespace wg::measure {

// How far one candidate's time can be trusted, with each cause and its remedy.
Trust judge(const Series& series, const Observations& seen, const Plan& plan, const TimerFacts& timer);

}  // namespace wg::measure
