#pragma once

#include "hlo/module.hpp"
#include "model/reproducer.hpp"
#include "runner/runner.hpp"

namespace wg::extract {

// A module, and the row that timed it if there is one.
struct Origin {
  std::shared_ptr<const hlo::Module> module;
  std::optional<Benchmark> row;
  Machine machine;
  hlo::UniqueNames names = hlo::unique_names(*module);
  hlo::SourceIndex sources{*module};
};

// All but its file and its time alone.
Reproducer describe_reproducer(const Origin& origin, const hlo::Instruction& instruction);
// The module, under a comment that says where it comes from. Throws Error.
std::string reproducer_text(const Origin& origin, const hlo::Instruction& instruction);

// Runs `file`, which holds that text, under the origin's flags. If the time is not that in the module it tries a cold
// cache too, and says what differs. Throws Interrupted, or Error if nothing can run here.
void time_reproducer(const Origin& origin, const hlo::Instruction& instruction, const Path& file,
                     const runner::RunOptions& options, Reproducer& reproducer);

}  // namespace wg::extract
