#include <algorithm>
#include <csignal>
#include <new>
#include <system_error>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/terminal.hpp"
#include "base/text.hpp"
#include "cli/commands/xla_names.hpp"
#include "cli/framework/commands.hpp"
#include "cli/framework/file_checks.hpp"
#include "cli/framework/help.hpp"
#include "cli/framework/out_of_memory.hpp"
#include "cli/framework/streams.hpp"
#include "cli/framework/usage_errors.hpp"
#include "model/version.hpp"

namespace wg::cli {
namespace {

int error_status = kExitError;

bool is_help(std::string_view word) { return word == "--help" || word == "-h"; }

// For words that name no command.
int explain_commands(const std::vector<std::string>& words) {
  const std::string group = !words.empty() && !overview(words[0] + " ").empty() ? words[0] + " " : "";
  const size_t known_words = group.empty() ? 0 : 1;
  if (words.size() == known_words) {
    print_note(trim(overview(group)));
    return kExitError;
  }
  if (!is_help(words[known_words])) throw unknown_command(group, words[known_words]);
  print(overview(group));
  return kExitOk;
}

int run_command_line(const Command& command, const std::vector<std::string>& words) {
  const Arguments arguments = parse_arguments(command, command.respell != nullptr ? command.respell(words) : words);
  check_files(command, arguments);
  try {
    return command.run(arguments);
  } catch (const Error& error) {
    throw with_misplaced_file(error, command, arguments);
  }
}

int dispatch(std::string_view program, std::vector<std::string> words) {
  const std::vector<Command> commands = all_commands();
  // Through a link with the name of one of XLA's tools.
  const std::string called_as(program.substr(program.rfind('/') + 1));
  if (called_as != "links" && std::ranges::count(commands, "xla " + usual_tool_name(called_as), &Command::name) > 0)
    words.insert(words.begin(), {"xla", called_as});
  if (words.size() > 1 && words[0] == "xla") words[1] = usual_tool_name(words[1]);
  if (!words.empty() && words[0] == "--version") {
    print(wg::format("warpgauge {}\n", version()));
    return kExitOk;
  }
  if (!words.empty() && words[0] == "help") {
    words.erase(words.begin());
    words.emplace_back("--help");
  }
  const Command* command = take_command(commands, words);
  if (command == nullptr) return explain_commands(words);
  if (std::any_of(words.begin(), std::ranges::find(words, "--"), is_help)) {
    print(help_text(*command));
    return kExitOk;
  }
  if (command->status_of_error != nullptr) error_status = command->status_of_error(words);
  return run_command_line(*command, words);
}

}  // namespace
}  // namespace wg::cli

int main(int argc, char** argv) {
  wg::cli::prepare_streams();
  wg::cli::exit_cleanly_without_memory();
  try {
    return argc < 1 ? wg::cli::kExitError : wg::cli::dispatch(argv[0], {argv + 1, argv + argc});
  } catch (const wg::Error& error) {
    if (wg::cli::reader_has_left()) return 128 + SIGPIPE;
    wg::print_error(error.describe());
  } catch (const std::bad_alloc&) {
    wg::cli::report_out_of_memory();
  } catch (const std::system_error& error) {
    const bool no_thread = error.code() == std::errc::resource_unavailable_try_again;
    wg::print_error(no_thread ? "out of memory, or at the limit on processes: a thread could not start" : error.what());
  } catch (const std::exception& error) {
    wg::print_error(error.what());
  }
  return wg::cli::error_status;
}
