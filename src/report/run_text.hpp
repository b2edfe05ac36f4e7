#pragma once

#include <string>

#include "base/terminal.hpp"
#include "model/result.hpp"

namespace wg::report {

// What `run` and `gemm` print: who won, a line for each benchmark, then each one's kernels, doubts and errors.
std::string run_text(const Results& results, const Terminal& terminal);

// Every kernel that the benchmarks launched, with its role and library.
std::string launches_text(const Results& results, const Terminal& terminal);

}  // namespace wg::report
