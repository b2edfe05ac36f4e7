#include "cli/commands.hpp"

namespace wg::cli {

// Each is defined in the file of its name.
Command convert_command();
Command cost_command();
Command stats_command();

std::vector<Command> all_commands() {
  return {
      // Measuring

      // Modules
      cost_command(),
      convert_command(),

      // Traces
      stats_command(),

      // Builds

      // Results

      // This machine
  };
}

}  // namespace wg::cli
