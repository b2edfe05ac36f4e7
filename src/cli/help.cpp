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
  std::string help(option.help);
  if (!option.choices.empty()) help += wg::format(": {}", join(option.choices, ", "));
  if (!option.default_value.empty()) help += wg::format(" (default: {})", option.default_value);
  if (!option.alias.empty()) help += wg::format(" (also --{})", option.alias);
  std::string text = wrap(help, kWidth, std::string(kHelpColumn, ' '));
  return usage.size() + 2 > kHelpColumn ? usage + "\n" + text : text.replace(0, usage.size(), usage);
}

}  // namespace

std::string help_text(const Command& command) {
  std::string text = wg::format("{}\n\nUsage: warpgauge {} [options]", command.summary, command.name);
  text += command.operands.empty() ? "\n" : wg::format(" {}\n", command.operands);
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
