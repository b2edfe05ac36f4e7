#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "model/comparison.hpp"
#include "model/result.hpp"

namespace wg::results {

// How the findings, the counters and the code of a kernel differ, if both rows explain it.
std::vector<Difference> explained_differences(const Benchmark& before, const Benchmark& after, std::string_view kernel);

// The same as a sentence, for the explained kernel that has gained most time. The only kernels of two rows are taken
// for one, whatever their names.
std::optional<Flag> why_slower(const Benchmark& before, const Benchmark& after);

}  // namespace wg::results
