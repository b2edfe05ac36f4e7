#include "cli/commands.hpp"

namespace wg::cli {

// Each is defined in the file of its name.

std::vector<Command> all_commands() {
  return {
      // Measuring

      // Modules

      // Traces

      // Builds

      // Results

      // This machine
  };
}

}  // namespace wg::cli
