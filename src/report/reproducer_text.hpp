#pragma once

#include <span>
#include <string>

#include "base/terminal.hpp"
#include "model/reproducer.hpp"

namespace wg::report {

std::string reproducers_text(std::span<const Reproducer> reproducers, const Terminal& terminal);

}  // namespace wg::report
