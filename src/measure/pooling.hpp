#pragma once

#include <vector>

#include "model/result.hpp"

namespace wg::measure {

// One row from the rows that fresh processes gave for the same benchmark. If any failed, that one is the answer.
// Those that were timed in another way than most are left out, with a note.
Benchmark pool_processes(std::vector<Benchmark> rows);

}  // namespace wg::measure
