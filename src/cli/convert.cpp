#include "base/terminal.hpp"
#include "cli/command.hpp"
#include "hlo/module_file.hpp"
#include "hlo/program.hpp"
#include "hlo/text/printer.hpp"
#include "workloads/hlo/stablehlo.hpp"

namespace wg::cli {
namespace {

int run_convert(const Arguments& arguments) {
  const hlo::ModuleFile file = workloads::read_as_hlo(arguments.operands[0], arguments.text("plugin"));
  const Path output = arguments.operands[1];
  const std::string form = arguments.text("to").value_or(output.extension() == ".pb" ? "proto" : "text");
  const hlo::Program program = hlo::program_of(hlo::choose_module(file, arguments.text("module")));
  for (const std::string& note : program.notes) print_warning(note);
  const std::string bytes = form == "proto" ? program.code : hlo::print_module(*program.module);
  output == "-" ? print(bytes) : write_file(output, bytes);
  return kExitOk;
}

}  // namespace

Command convert_command() {
  return {
      .name = "convert",
      .summary = "Write an HLO module as text, or as the binary proto that run compiles",
      .operands = "FILE OUTPUT",
      .min_operands = 2,
      .max_operands = 2,
      .options = {{"to", "FORM", "Without it, proto if OUTPUT ends in .pb and else text", "", {"text", "proto"}},
                  {"module", "NAME", "One of several modules in the file, by name or by number from 1"},
                  {"plugin", "FILE", "The PJRT plugin that reads StableHLO, instead of an installed one"}},
      .run = run_convert,
  };
}

}  // namespace wg::cli
