#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "contents/contents.hpp"

namespace wg::cli {

using contents::Content;

constexpr int kExitOk = 0;
// A benchmark failed, or there is a regression.
constexpr int kExitFinding = 1;
// Bad usage, bad input or a missing prerequisite.
constexpr int kExitError = 2;
constexpr int kExitInconclusive = 3;

// What a command does with the file that an option names.
enum class Use {
  // Read or kept by its name, so it cannot be a stream.
  kNamed,
  // "-" is standard input.
  kInput,
  // "-" is standard output, in place of the table.
  kOutput,
  // Written while a command runs, whose own output has the streams.
  kLog,
};

// One row drives parsing, --help, the manual page, the reference and completions.
struct Option {
  // Without the dashes.
  std::string_view name;
  // Such as "FILE"; see value_kinds(). Empty where the choices say it all, and for a switch.
  std::string_view value_name;
  std::string_view help;
  std::string_view default_value;
  std::vector<std::string_view> choices;
  // Another tool's spelling, without the dashes.
  std::string_view alias;
  // Starts a section of --help.
  std::string_view section;
  Use use = Use::kNamed;
  // What its file may hold; for an output, what it may replace.
  std::vector<Content> holds;

  // A switch takes none, except that =true and =false may follow it.
  bool takes_value() const { return !value_name.empty() || !choices.empty(); }
  bool is_spelled(std::string_view word) const {
    return word.starts_with("--") && word.size() > 2 && (word.substr(2) == name || word.substr(2) == alias);
  }
};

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
  std::optional<int64_t> duration_ns(std::string_view name) const;
  std::optional<int64_t> size_bytes(std::string_view name) const;
  // "0.5%" or "0.5" as 0.005.
  std::optional<double> percentage(std::string_view name) const;

  // The value as `parse` reads it, whose Error gets the option's name in front.
  template <typename Parse>
  auto read(std::string_view name, const Parse& parse) const -> std::optional<decltype(parse(std::string()))> {
    const std::optional<std::string> value = text(name);
    if (!value) return std::nullopt;
    try {
      return parse(*value);
    } catch (const Error& error) {
      throw Error("--" + std::string(name) + ": " + error.what(), error.remedy());
    }
  }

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
  // An output is "-", so the table is not printed.
  bool prints_a_file = false;
};

struct Command {
  // May be two words, such as "history add".
  std::string_view name;
  // One line for the list of commands, starting with a verb.
  std::string_view summary;
  // What follows the options in the usage line, such as "FILE...".
  std::string_view operands;
  size_t min_operands = 0;
  size_t max_operands = 0;
  // What the operands may hold, if they are files. Where none is needed and none is given, standard input is read.
  std::vector<Content> reads;
  bool writes_last_operand = false;
  bool runs_child = false;
  // Arguments starting with this, such as "--xla_", are collected without being declared.
  std::string_view open_prefix;
  std::vector<Option> options;
  // Paragraphs.
  std::vector<std::string_view> details;
  std::string_view statuses = "0 if all went well, or 2 for an error";
  std::vector<std::string_view> examples;
  // Turns another tool's command line into the options above, before it is parsed. Throws Error.
  std::vector<std::string> (*respell)(const std::vector<std::string>&) = nullptr;
  // For a caller to whom 2 means something else.
  int (*status_of_error)(const std::vector<std::string>& words) = nullptr;
  // Returns the exit status.
  int (*run)(const Arguments&) = nullptr;
};

constexpr size_t kAnyNumber = SIZE_MAX;

// A placeholder that means the same in every command.
struct ValueKind {
  std::string_view name;
  std::string_view meaning;
  // Throws Error.
  void (*check)(const Arguments&, std::string_view option) = nullptr;
};
const std::vector<ValueKind>& value_kinds();

// Throws Error for bad usage.
Arguments parse_arguments(const Command& command, const std::vector<std::string>& words);

}  // namespace wg::cli
