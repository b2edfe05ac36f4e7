// The only file that includes CLI11, which is slow to compile.
#include <CLI/CLI.hpp>
#include <algorithm>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"

namespace wg::cli {
namespace {

std::string see_help(const Command& command) { return wg::format("See 'warpgauge {} --help'.", command.name); }

Error unknown_option(const Command& command, std::string_view word) {
  const std::string_view name = word.substr(0, word.find('='));
  std::vector<std::string> spellings;
  spellings.reserve(command.options.size());
  for (const Option& option : command.options) spellings.push_back(wg::format("--{}", option.name));
  std::string remedy = did_you_mean(name, {spellings.begin(), spellings.end()});
  if (remedy.empty() && command.runs_child) remedy = "Put the command to run after '--'.";
  return Error(wg::format("{} has no option {}", command.name, name), remedy.empty() ? see_help(command) : remedy);
}

bool takes_value(const Command& command, std::string_view word) {
  return word.starts_with("--") && std::ranges::any_of(command.options, [&](const Option& option) {
           return !option.value_name.empty() && (word.substr(2) == option.name || word.substr(2) == option.alias);
         });
}

// Takes out what CLI11 has no notion of. Returns the rest, in the reverse order that it expects.
std::vector<std::string> words_for_parser(const Command& command, std::vector<std::string> words,
                                          Arguments& arguments) {
  std::vector<std::string> kept;
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (*word == "--") {
      (command.runs_child ? arguments.child_command : arguments.operands).assign(word + 1, words.end());
      break;
    }
    if (takes_value(command, *word)) {
      if (word + 1 == words.end()) throw Error(wg::format("{} needs a value", *word), see_help(command));
      kept.push_back(*word);
      kept.push_back(*++word);
    } else if (word->ends_with('=') && takes_value(command, word->substr(0, word->size() - 1))) {
      // CLI11 would take the next word as the value.
      kept.insert(kept.end(), {word->substr(0, word->size() - 1), ""});
    } else if (!command.open_prefix.empty() && word->starts_with(command.open_prefix)) {
      arguments.prefixed.push_back(*word);
    } else {
      kept.push_back(*word);
    }
  }
  std::ranges::reverse(kept);
  return kept;
}

void check_choices(const Option& option, const std::vector<std::string>& values) {
  for (const std::string& value : values) {
    if (option.choices.empty() || std::ranges::find(option.choices, value) != option.choices.end()) continue;
    throw Error(wg::format("--{} cannot be '{}'", option.name, value), suggest_choice(value, option.choices));
  }
}

void check_operands(const Command& command, const std::vector<std::string>& operands) {
  const std::string usage = wg::format("Usage: warpgauge {} [options] {}", command.name, command.operands);
  if (operands.size() < command.min_operands) {
    throw Error(wg::format("{} needs {}", command.name, command.operands), usage);
  }
  if (operands.size() > command.max_operands) {
    throw Error(wg::format("{} did not expect '{}'", command.name, operands[command.max_operands]), usage);
  }
}

}  // namespace

Arguments parse_arguments(const Command& command, std::vector<std::string> words) {
  CLI::App parser;
  parser.set_help_flag();
  parser.allow_extras();
  std::vector<CLI::Option*> declared;
  for (const Option& option : command.options) {
    std::string names = wg::format("--{}", option.name);
    if (!option.alias.empty()) names += wg::format(",--{}", option.alias);
    declared.push_back((option.value_name.empty() ? parser.add_flag(names) : parser.add_option(names))->take_all());
  }

  Arguments arguments;
  words = words_for_parser(command, std::move(words), arguments);
  try {
    parser.parse(words);
  } catch (const CLI::ParseError& error) {
    throw Error(error.what(), see_help(command));
  }

  const std::vector<std::string> rest = parser.remaining();
  for (const std::string& word : rest) {
    if (word.size() > 1 && word[0] == '-') throw unknown_option(command, word);
  }
  arguments.operands.insert(arguments.operands.begin(), rest.begin(), rest.end());
  check_operands(command, arguments.operands);
  for (size_t i = 0; i < declared.size(); ++i) {
    const Option& option = command.options[i];
    check_choices(option, declared[i]->results());
    arguments.options[std::string(option.name)] = {declared[i]->results(), std::string(option.default_value)};
  }
  return arguments;
}

}  // namespace wg::cli
