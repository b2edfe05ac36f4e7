#pragma once

#include <vector>

#include "model/result.hpp"

namespace wg::measure {

// Gives each finished row that names a rank group its place, and its speed-up if it names a baseline. Rows tie while a
// rerun could put them the other way round, which is likelier for rows that were not timed together.
void rank_candidates(std::vector<Benchmark>& rows);

}  // namespace wg::measure
