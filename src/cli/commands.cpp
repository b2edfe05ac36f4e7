#include "cli/commands.hpp"

namespace wg::cli {

// Each is defined in the file of its name.
Command convert_command();
Command cost_command();
Command stats_command();
Command digest_command();

std::vector<Command> all_commands() {
  return {
      // Measuring

      // Modules
      cost_command(),
      convert_command(),

      // Traces
      stats_command(),

      // Builds
      digest_command(),

      // Results

      // This machine
  };
}

}  // namespace wg::cli
