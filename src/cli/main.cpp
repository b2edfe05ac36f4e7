#include <algorithm>
#include <csignal>
#include <new>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/terminal.hpp"
#include "base/text.hpp"
#include "base/version.hpp"
#include "cli/commands.hpp"
#include "cli/streams.hpp"

namespace wg::cli {
namespace {

bool is_help(std::string_view word) { return word == "--help" || word == "-h"; }

// Lists the commands whose names start with `prefix`.
std::string command_list(const std::vector<Command>& commands, std::string_view prefix) {
  std::string text;
  for (const Command& command : commands) {
    if (command.summary.empty() || !command.name.starts_with(prefix)) continue;
    constexpr size_t kNameWidth = 24;
    const std::string gap = command.name.size() < kNameWidth ? "" : "\n" + std::string(2 + kNameWidth, ' ');
    text += wg::format("  {:<{}}{}{}\n", command.name, kNameWidth, gap, command.summary);
  }
  return text;
}

std::string overview(const std::vector<Command>& commands, std::string_view prefix) {
  return wg::format(
      "warpgauge builds, times and explains GPU kernels.\n\nUsage: warpgauge COMMAND [options]\n\nCommands:\n{}\n"
      "'warpgauge COMMAND --help' describes one; 'warpgauge --version' prints the version.\n",
      command_list(commands, prefix));
}

int explain_commands(const std::vector<Command>& commands, const std::vector<std::string>& words) {
  const bool is_group = !words.empty() && !command_list(commands, words[0] + " ").empty();
  const size_t known_words = is_group ? 1 : 0;
  const std::string list = overview(commands, is_group ? words[0] + " " : "");
  if (words.size() == known_words) {
    print_note(trim(list));
    return kExitError;
  }
  if (is_help(words[known_words])) {
    print(list);
    return kExitOk;
  }
  std::vector<std::string_view> names;
  for (const Command& command : commands) {
    if (!command.summary.empty()) names.push_back(command.name);
  }
  const std::string name = is_group ? words[0] + " " + words[1] : words[0];
  throw Error(wg::format("there is no command '{}'", name), suggest_choice(name, names));
}

int dispatch(std::string_view program, std::vector<std::string> words) {
  const std::vector<Command> commands = all_commands();
  // Through a link with the name of one of XLA's tools.
  const std::string called_as(program.substr(program.rfind('/') + 1));
  if (called_as != "links" && std::ranges::count(commands, "xla " + called_as, &Command::name) > 0)
    words.insert(words.begin(), {"xla", called_as});
  if (!words.empty() && words[0] == "--version") {
    print(wg::format("warpgauge {}\n", version()));
    return kExitOk;
  }
  if (!words.empty() && words[0] == "help") {
    words.erase(words.begin());
    words.emplace_back("--help");
  }
  const Command* command = take_command(commands, words);
  if (command == nullptr) return explain_commands(commands, words);
  if (std::any_of(words.begin(), std::ranges::find(words, "--"), is_help)) {
    print(help_text(*command));
    return kExitOk;
  }
  return command->run(parse_arguments(*command, std::move(words)));
}

}  // namespace
}  // namespace wg::cli

int main(int argc, char** argv) {
  wg::cli::prepare_streams();
  try {
    return argc < 1 ? wg::cli::kExitError : wg::cli::dispatch(argv[0], {argv + 1, argv + argc});
  } catch (const wg::Error& error) {
    if (wg::cli::reader_has_left()) return 128 + SIGPIPE;
    wg::print_error(error.describe());
  } catch (const std::bad_alloc&) {
    wg::print_error("out of memory\nRun it with more memory, or on a smaller input.");
  } catch (const std::exception& error) {
    wg::print_error(error.what());
  }
  return wg::cli::kExitError;
}
