#pragma once

#include <string>

#include "base/terminal.hpp"
#include "model/explanation.hpp"

namespace wg::report {

// Under a benchmark's name: each kernel's conclusion, findings, units and lines. It leaves out the notes.
std::string explanation_text(const Explanation& explanation, const Terminal& terminal);

// Of `warpgauge explain`: the conclusion, a table of the kernels, and the findings of the first `rows`.
std::string file_explanation_text(const Explanation& explanation, size_t rows, const Terminal& terminal);

}  // namespace wg::report
