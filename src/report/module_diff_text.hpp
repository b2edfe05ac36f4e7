#pragma once

#include <string>
#include <vector>

#include "model/module_diff.hpp"
#include "report/table.hpp"

namespace wg::report {

// The conclusion, then the diff's notes.
std::vector<std::string> diff_sentences(const ModuleDiff& diff);
// The `top` changes with the largest prices, of either sign, in the order of their rank.
Table diff_table(const ModuleDiff& diff, size_t top);
// Both, for a terminal.
std::string diff_text(const ModuleDiff& diff, RowLimit limit, const Terminal& terminal, std::string_view indent);

}  // namespace wg::report
