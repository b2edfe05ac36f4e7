#include <algorithm>

#include "base/error.hpp"
#include "cli/framework/usage_errors.hpp"

namespace wg::cli {
namespace {

const Option* option_spelled(const Command& command, std::string_view word) {
  const auto found = std::ranges::find_if(command.options, [&](const Option& each) { return each.is_spelled(word); });
  return found == command.options.end() ? nullptr : &*found;
}

// Gives each word its place in `arguments`. Returns those before `--` that belong to no option.
std::vector<std::string> sort_words(const Command& command, const std::vector<std::string>& words,
                                    Arguments& arguments) {
  std::vector<std::string> rest;
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (*word == "--") {
      (command.runs_child ? arguments.child_command : arguments.operands).assign(word + 1, words.end());
      break;
    }
    const size_t equals = word->find('=');
    const Option* option = option_spelled(command, word->substr(0, equals));
    std::string value = equals == std::string::npos ? "" : word->substr(equals + 1);
    const bool has_open_prefix = !command.open_prefix.empty() && word->starts_with(command.open_prefix);
    if (option == nullptr || (has_open_prefix && !value.empty())) {
      (has_open_prefix ? arguments.prefixed : rest).push_back(*word);
      continue;
    }
    if (option->takes_value() && equals == std::string::npos) {
      check_value_follows(command, *option, *word, word + 1 == words.end() ? nullptr : &word[1]);
      value = *++word;
    }
    if (!option->takes_value() && value.empty()) value = "true";
    arguments.options.find(option->name)->second.given.push_back(std::move(value));
  }
  return rest;
}

}  // namespace

Arguments parse_arguments(const Command& command, const std::vector<std::string>& words) {
  Arguments arguments;
  for (const Option& option : command.options)
    arguments.options[std::string(option.name)].fallback = option.default_value;
  const std::vector<std::string> rest = sort_words(command, words, arguments);
  check_leftover_words(command, words, rest);
  arguments.operands.insert(arguments.operands.begin(), rest.begin(), rest.end());
  for (const Option& option : command.options)
    arguments.prints_a_file |= option.use == Use::kOutput && arguments.text(option.name) == "-";
  check_arguments(command, arguments);
  return arguments;
}

}  // namespace wg::cli
