#include "workloads/worker.hpp"

#include "cli/command.hpp"

namespace wg::cli {

Command worker_command() {
  return {.name = workloads::kWorkerCommand, .run = [](const Arguments&) -> int { workloads::run_worker(); }};
}

}  // namespace wg::cli
