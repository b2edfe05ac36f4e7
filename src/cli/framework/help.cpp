#include "cli/framework/help.hpp"

#include "base/format.hpp"
#include "base/text.hpp"
#include "cli/framework/commands.hpp"

namespace wg::cli {
namespace {

constexpr size_t kWidth = 100;
constexpr size_t kHelpColumn = 30;

std::string option_help(const Option& option) {
  std::string usage = wg::format("  --{}", option.name);
  if (option.takes_value()) usage += " " + value_label(option);
  std::string text = wrap(describe_option(option), kWidth, std::string(kHelpColumn, ' '));
  return usage.size() + 2 > kHelpColumn ? usage + "\n" + text : text.replace(0, usage.size(), usage);
}

std::string topic_help(const Topic& topic, std::string_view group) {
  size_t name_width = std::string_view("history changes").size();
  for (const Command& command : topic.commands) name_width = std::max(name_width, command.name.size());
  std::string rows;
  for (const Command& command : topic.commands) {
    if (command.name.starts_with(group))
      rows += wg::format("  {:<{}}  {}\n", command.name, name_width, command.summary);
  }
  return rows.empty() ? "" : wg::format("{}:\n{}\n", topic.title, rows);
}

}  // namespace

std::string overview(std::string_view group) {
  std::string lists;
  for (const Topic& topic : topics()) lists += topic_help(topic, group);
  if (lists.empty()) return {};
  return wg::format(
      "warpgauge builds, times and explains GPU kernels.\n\nUsage: warpgauge {0}COMMAND [options]\n\n{1}"
      "'warpgauge {0}COMMAND --help' describes one; 'warpgauge --version' prints the version.\n{2}",
      group, lists, group.empty() ? "In Python: warpgauge.measure, bench, autotune and compare.\n" : "");
}

std::string usage_line(const Command& command) {
  return wg::format("warpgauge {}{}{}{}", command.name, command.options.empty() ? "" : " [options]",
                    command.operands.empty() ? "" : " ", command.operands);
}

std::string value_label(const Option& option) {
  return option.value_name.empty() ? join(option.choices, "|") : std::string(option.value_name);
}

std::string describe_option(const Option& option) {
  std::string help(option.help);
  if (!option.value_name.empty() && !option.choices.empty()) help += wg::format(": {}", join(option.choices, ", "));
  if (!option.default_value.empty()) help += wg::format(" (default: {})", option.default_value);
  if (!option.alias.empty()) help += wg::format(" (also --{})", option.alias);
  return help;
}

std::vector<std::string> closing_paragraphs(const Command& command) {
  std::vector<std::string> paragraphs(command.details.begin(), command.details.end());
  if (std::ranges::count(command.options, Use::kOutput, &Option::use) > 0)
    paragraphs.emplace_back("Give - for an output's file to print it instead.");
  paragraphs.push_back(wg::format("Exit status: {}.", command.statuses));
  return paragraphs;
}

std::string help_text(const Command& command) {
  std::string text = wg::format("{}\n\nUsage: {}\n", command.summary, usage_line(command));
  for (const Option& option : command.options) {
    if (!option.section.empty() || &option == &command.options.front()) {
      text += wg::format("\n{}:\n", option.section.empty() ? "Options" : option.section);
    }
    text += option_help(option);
  }
  for (const std::string& paragraph : closing_paragraphs(command)) text += "\n" + wrap(paragraph, kWidth, "");
  return text + wg::format("\nExamples:\n  {}\n", join(command.examples, "\n  "));
}

}  // namespace wg::cli
