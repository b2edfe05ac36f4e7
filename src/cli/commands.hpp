#pragma once

#include <vector>

#include "cli/command.hpp"

namespace wg::cli {

// In the order that --help lists them.
std::vector<Command> all_commands();
// Without the internal ones.
std::vector<Command> listed_commands();

// The command with the longest name that `words` start with; removes that name from them.
const Command* take_command(const std::vector<Command>& commands, std::vector<std::string>& words);

}  // namespace wg::cli
