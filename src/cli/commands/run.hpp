#pragma once

#include "cli/framework/command.hpp"
#include "suite/job.hpp"

// For commands that time a benchmark as `run` does.
namespace wg::cli {

Command run_command();

// Needs every option of `run` to be in `arguments`, given or not.
suite::Settings read_run_settings(const Arguments& arguments);

}  // namespace wg::cli
