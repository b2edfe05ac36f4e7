#pragma once

#include <map>
#include <string>
#include <string_view>

namespace wg::workloads::kernel {

using Variables = std::map<std::string, double, std::less<>>;

// Arithmetic as in Python, where / keeps the fraction and // rounds down: + - * / // % ** << >>, comparisons, and, or,
// not (or && || !), and ceil, floor, ceil_div, min, max, sqrt and log2. Throws Error.
double evaluate(std::string_view expression, const Variables& variables);

// The same, for a size: throws Error unless the value is a whole number from `lowest` to `highest`.
int64_t evaluate_whole(std::string_view expression, const Variables& variables, int64_t lowest, int64_t highest);

}  // namespace wg::workloads::kernel
