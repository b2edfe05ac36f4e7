#pragma once

#include <string>

#include "base/terminal.hpp"
#include "model/bisection.hpp"

namespace wg::report {

// The conclusion, then what each culprit did to the module.
std::string bisection_text(const Bisection& bisection, const Terminal& terminal);

}  // namespace wg::report
