#pragma once

#include <vector>

#include "cli/command.hpp"

namespace wg::cli {

// In the order that --help lists them.
std::vector<Command> all_commands();

}  // namespace wg::cli
