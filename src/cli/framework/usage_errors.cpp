#include "cli/framework/usage_errors.hpp"

#include <span>

#include "base/format.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "cli/framework/commands.hpp"
#include "cli/framework/help.hpp"

namespace wg::cli {
namespace {

// Words that other tools have taught people, and ours.
using Synonym = std::pair<std::string_view, std::string_view>;
constexpr Synonym kCommandSynonyms[] = {{"benchmark", "run"}, {"time", "run"},     {"profile", "trace"},
                                        {"record", "trace"},  {"diff", "compare"}, {"version", "--version"},
                                        {"-v", "--version"},  {"-V", "--version"}};
constexpr Synonym kOptionSynonyms[] = {
    {"o", "out"},       {"o", "html"},  {"out", "html"},   {"out", "csv"},     {"output", "out"},
    {"output", "html"}, {"j", "jobs"},  {"db", "history"}, {"name", "filter"}, {"group-by", "by"},
    {"to", "format"},   {"all", "top"}, {"top", "all"},    {"md", "markdown"}, {"repeat", "processes"}};

bool is_option_word(std::string_view word) { return word.size() > 1 && word[0] == '-'; }

bool is_there(const std::string& path) {
  std::error_code ignored;
  return path == "-" || std::filesystem::exists(path, ignored);
}

bool has_option(const Command& command, std::string_view name) {
  return std::ranges::count(command.options, name, &Option::name) > 0;
}

std::string command_remedy(std::string_view group, const std::string& word) {
  const std::vector<Command> commands = listed_commands();
  std::vector<std::string_view> names;
  for (const Command& command : commands) {
    if (command.name.starts_with(group)) names.push_back(command.name.substr(group.size()));
  }
  if (!group.empty()) return suggest_choice(word, names);
  if (word == "bench" || word == "measure" || word == "autotune")
    return wg::format("It is a Python function: warpgauge.{}. For a module or a suite, use 'warpgauge run'.", word);
  for (const auto& [theirs, ours] : kCommandSynonyms) {
    if (word == theirs) return wg::format("Did you mean '{}'?", ours);
  }
  if (is_option_word(word)) return "Options follow the command: warpgauge COMMAND [options].";
  for (const Command& command : commands) {
    if (command.name.ends_with(" " + word)) return wg::format("Did you mean '{}'?", command.name);
    if (contains(command.name, " ")) names.push_back(command.name.substr(0, command.name.find(' ')));
  }
  if (const std::optional<Content> content = contents::content_of(word)) return how_to_read(*content, word);
  const std::string nearest = did_you_mean(word, names);
  return nearest.empty() ? "'warpgauge --help' lists the commands." : nearest;
}

// `name` is without its dashes.
std::string option_remedy(const Command& command, std::string_view name) {
  const auto suggest = [](std::string_view ours) { return wg::format("Did you mean '--{}'?", ours); };
  if (has_option(command, name)) return suggest(name);
  for (const auto& [theirs, ours] : kOptionSynonyms) {
    if (name == theirs && has_option(command, ours)) return suggest(ours);
  }
  std::vector<std::string> spellings;
  for (const Option& option : command.options) {
    if (name.size() >= 3 && option.name.starts_with(name)) return suggest(option.name);
    spellings.push_back(wg::format("--{}", option.name));
  }
  std::vector<std::string_view> owners;
  for (const Command& other : listed_commands()) {
    if (name.size() > 1 && has_option(other, name)) owners.push_back(other.name);
  }
  const std::string nearest =
      name.size() > 1 ? did_you_mean(wg::format("--{}", name), {spellings.begin(), spellings.end()}) : "";
  if (owners.empty()) return nearest.empty() ? see_help(command) : nearest;
  return wg::format("It belongs to {}. {}", join(owners, ", "), nearest.empty() ? see_help(command) : nearest);
}

// "trace python train.py" lacks its two dashes.
void check_child_is_marked(const Command& command, std::vector<std::string> words,
                           const std::vector<std::string>& rest) {
  if (!command.runs_child || rest.empty() || is_option_word(rest[0])) return;
  const auto start = std::ranges::find(words, rest[0]);
  if (std::ranges::find(words, "--") != words.end()) return;
  // Where an operand may stand, only a program's name tells that this is none.
  const bool is_program = find_on_path(rest[0]) && (rest.size() > 1 || !is_there(rest[0]));
  if (command.max_operands > 0 && !is_program) return;
  words.insert(start, "--");
  throw Error(wg::format("{} needs two dashes before the command to run", command.name),
              wg::format("Write it like: warpgauge {} {}", command.name, shell_quote(words)));
}

// "--json out.json" would be taken as a switch and an operand.
void check_json_has_no_file(const std::vector<std::string>& words) {
  const std::span own(words.begin(), std::ranges::find(words, "--"));
  for (size_t i = 0; i < own.size(); ++i) {
    const std::string file = own[i].starts_with("--json=")                                       ? own[i].substr(7)
                             : own[i] == "--json" && i + 1 < own.size() && !is_there(own[i + 1]) ? own[i + 1]
                                                                                                 : "";
    if (!file.ends_with(".json") || is_option_word(file)) continue;
    throw Error(own[i] == "--json" ? wg::format("there is no {} to read, and --json takes no file", file)
                                   : "--json takes no file",
                wg::format("To save the JSON, redirect it: --json > {}", shell_quote({file})));
  }
}

void check_value(const Command& command, const Option& option, const Arguments& arguments) {
  if (!option.takes_value()) arguments.enabled(option.name);
  for (const ValueKind& kind : value_kinds()) {
    if (kind.name == option.value_name && kind.check != nullptr) kind.check(arguments, option.name);
  }
  for (const std::string& value : arguments.all(option.name)) {
    if (!option.choices.empty() && std::ranges::count(option.choices, value) == 0)
      throw Error(wg::format("--{} cannot be '{}'", option.name, value), suggest_choice(value, option.choices));
    const bool is_path = option.value_name == "FILE" || option.value_name == "DIR";
    if (is_path && value.starts_with("--"))
      throw Error(wg::format("--{} needs a value, and is followed by {}", option.name, value), see_help(command));
  }
}

}  // namespace

std::string see_help(const Command& command) { return wg::format("See 'warpgauge {} --help'.", command.name); }

std::string how_to_read(Content content, const std::string& path) {
  constexpr std::string_view kCommands[] = {"run", "run", "stats", "report", "history list --history", "digest"};
  return wg::format("Try: warpgauge {} {}", kCommands[static_cast<size_t>(content)], shell_quote({path}));
}

Error unknown_command(std::string_view group, const std::string& word) {
  return Error(wg::format("there is no command '{}{}'", group, word), command_remedy(group, word));
}

void check_value_follows(const Command& command, const Option& option, const std::string& typed,
                         const std::string* next) {
  // Elsewhere it is a switch, which does something else.
  if (option.name == "explain" && (next == nullptr || !parse_real(trim(*next)))) {
    throw Error(
        "--explain needs a count here",
        "It limits the kernels whose spread is explained. For what bounds a kernel, use 'warpgauge run --explain'.");
  }
  if (next == nullptr) throw Error(wg::format("{} needs a value", typed), see_help(command));
}

void check_leftover_words(const Command& command, const std::vector<std::string>& words,
                          const std::vector<std::string>& rest) {
  check_child_is_marked(command, words, rest);
  for (const std::string_view word : rest) {
    if (!is_option_word(word)) continue;
    const std::string_view typed = word.substr(0, word.find('='));
    const std::string_view name = typed.substr(std::min(typed.find_first_not_of('-'), typed.size()));
    throw Error(wg::format("{} has no option {}", command.name, typed), option_remedy(command, name));
  }
  // Results are JSON files themselves, and a first one that is missing is for their reader to report.
  const bool reads_json =
      !rest.empty() && rest[0].ends_with(".json") && std::ranges::count(command.reads, Content::kResults) > 0;
  if (has_option(command, "json") && !reads_json) check_json_has_no_file(words);
}

void check_arguments(const Command& command, const Arguments& arguments) {
  const std::vector<std::string>& operands = arguments.operands;
  const bool lacks_child = command.runs_child && command.max_operands == 0 && arguments.child_command.empty();
  const auto usage = [&] {
    return "Usage: " + usage_line(command) +
           (command.examples.empty() ? "" : wg::format("\nFor example: {}", command.examples.front()));
  };
  if (operands.size() > command.max_operands)
    throw Error(wg::format("{} did not expect '{}'", command.name, operands[command.max_operands]), usage());
  if (operands.size() < command.min_operands || lacks_child)
    throw Error(wg::format("{} needs {}", command.name, lacks_child ? "a command to run" : command.operands), usage());
  for (const Option& option : command.options) check_value(command, option, arguments);
}

}  // namespace wg::cli
