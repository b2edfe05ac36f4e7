#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace wg::cli {

constexpr int kExitOk = 0;
// A benchmark failed, or there is a regression.
constexpr int kExitFinding = 1;
// Bad usage, bad input or a missing prerequisite.
constexpr int kExitError = 2;
constexpr int kExitInconclusive = 3;

// One row drives parsing, --help, the manual page and completions.
struct Option {
  // Without the dashes.
  std::string_view name;
  // Such as "FILE". Empty for a switch, which also takes =true and =false.
  std::string_view value_name;
  std::string_view help;
  std::string_view default_value;
  std::vector<std::string_view> choices;
  // Another spelling, without the dashes.
  std::string_view alias;
  // Starts a section of --help.
  std::string_view section;
};

const Option kJsonOption{.name = "json", .help = "Print one JSON object instead of the table"};

// A parsed command line. Getters throw Error, naming the option, for a value of the wrong kind.
class Arguments {
 public:
  // True only if the user gave it.
  bool has(std::string_view name) const;
  // Every value the user gave, in order.
  const std::vector<std::string>& all(std::string_view name) const;
  // The last value given, or else the option's default, or else nothing.
  std::optional<std::string> text(std::string_view name) const;
  bool enabled(std::string_view name) const;
  std::optional<int64_t> integer(std::string_view name, int64_t lowest = 0, int64_t highest = INT64_MAX) const;
  std::optional<double> real(std::string_view name) const;
  std::optional<int64_t> duration_ns(std::string_view name) const;
  std::optional<int64_t> size_bytes(std::string_view name) const;
  // "0.5%" or "0.5" as 0.005.
  std::optional<double> percentage(std::string_view name) const;

  // Nothing for a word that the enum lacks, such as "auto".
  template <typename Enum>
  std::optional<Enum> choice(std::string_view name) const {
    const auto names = enum_names(Enum{});
    const auto found = std::find(names.begin(), names.end(), text(name));
    return found == names.end() ? std::nullopt : std::optional(static_cast<Enum>(found - names.begin()));
  }

  struct Values {
    std::vector<std::string> given;
    std::string fallback;
  };
  std::map<std::string, Values, std::less<>> options;
  std::vector<std::string> operands;
  // What follows `--`, for a command that runs another.
  std::vector<std::string> child_command;
  // Whole arguments that start with the command's `open_prefix`.
  std::vector<std::string> prefixed;
};

struct Command {
  // May be two words, such as "history add".
  std::string_view name;
  // One line for the list of commands. A command without one is internal and is not listed.
  std::string_view summary;
  // What follows the options in the usage line, such as "FILE...".
  std::string_view operands;
  size_t min_operands = 0;
  size_t max_operands = 0;
  bool runs_child = false;
  // Arguments starting with this, such as "--xla_", are collected without being declared.
  std::string_view open_prefix;
  std::vector<Option> options;
  // Printed as it is at the end of --help.
  std::string_view details;
  // Returns the exit status.
  int (*run)(const Arguments&) = nullptr;
};

constexpr size_t kAnyNumber = SIZE_MAX;

// Throws Error for bad usage.
Arguments parse_arguments(const Command& command, std::vector<std::string> words);
std::string help_text(const Command& command);
// The parts of --help that the manual page shares.
std::string usage_line(const Command& command);
std::string describe_option(const Option& option);
// The value of --top, where 0 stands for all.
size_t rows_to_show(const Arguments& arguments);

}  // namespace wg::cli
