#include "base/format.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"

namespace wg::cli {
namespace {

constexpr size_t kWidth = 100;
constexpr size_t kHelpColumn = 30;

std::string option_help(const Option& option) {
  std::string usage = wg::format("  --{}", option.name);
  if (!option.value_name.empty()) usage += wg::format(" {}", option.value_name);
  std::string text = wrap(describe_option(option), kWidth, std::string(kHelpColumn, ' '));
  if (trim(text).empty()) return usage + "\n";
  return usage.size() + 2 > kHelpColumn ? usage + "\n" + text : text.replace(0, usage.size(), usage);
}

}  // namespace

std::string describe_option(const Option& option) {
  std::string help(option.help);
  if (!option.choices.empty()) help += wg::format(": {}", join(option.choices, ", "));
  if (!option.default_value.empty()) help += wg::format(" (default: {})", option.default_value);
  if (!option.alias.empty()) help += wg::format(" (also --{})", option.alias);
  return help;
}

std::string usage_line(const Command& command) {
  return wg::format("warpgauge {} [options]{}{}", command.name, command.operands.empty() ? "" : " ", command.operands);
}

std::string help_text(const Command& command) {
  std::string text = wg::format("{}\n\nUsage: {}\n", command.summary, usage_line(command));
  for (const Option& option : command.options) {
    if (!option.section.empty() || &option == &command.options.front()) {
      text += wg::format("\n{}:\n", option.section.empty() ? "Options" : option.section);
    }
    text += option_help(option);
  }
  if (!command.details.empty()) text += wg::format("\n{}\n", trim(command.details));
  return text;
}

}  // namespace wg::cli
