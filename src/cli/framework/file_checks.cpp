#include "cli/framework/file_checks.hpp"

#include "base/format.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "cli/framework/help.hpp"
#include "cli/framework/usage_errors.hpp"

namespace wg::cli {
namespace {

// One file on the command line.
struct Slot {
  // "--trace", or empty for an operand.
  std::string option;
  std::string path;
  Use use;
  std::vector<Content> holds;

  bool is_written() const { return use == Use::kOutput || use == Use::kLog; }
  bool takes(Content content) const { return std::ranges::count(holds, content) > 0; }
  std::string label() const { return option.empty() ? path : option + " " + path; }
};

std::vector<Slot> slots_of(const Command& command, const Arguments& arguments) {
  std::vector<Slot> slots;
  if (!command.reads.empty()) {
    for (const std::string& operand : arguments.operands) slots.push_back({"", operand, Use::kInput, command.reads});
    if (command.writes_last_operand) slots.back().use = Use::kOutput;
    if (slots.empty() && arguments.child_command.empty()) slots.push_back({"", "-", Use::kInput, command.reads});
  }
  for (const Option& option : command.options) {
    const bool is_file_option = option.value_name == "FILE" || !option.holds.empty();
    if (is_file_option && arguments.has(option.name))
      slots.push_back({wg::format("--{}", option.name), arguments.all(option.name).back(), option.use, option.holds});
  }
  return slots;
}

void check_folder(const Option& option, const Path& path) {
  const bool named_like_file = !is_folder(path) && (path.extension() == ".json" || path.extension() == ".html");
  if (!path.empty() && path != "-" && !is_file(path) && !named_like_file) return;
  throw Error(wg::format("--{} takes a folder, not '{}'", option.name, path.string()),
              option.name == "out" ? "Name a folder; it is made if need be. --json prints to standard output."
                                   : "Name a folder.");
}

void check_streams(const Command& command, const Arguments& arguments, const std::vector<Slot>& slots) {
  std::vector<std::string> readers;
  std::vector<std::string> writers;
  for (const Slot& slot : slots) {
    if (slot.path != "-") continue;
    if (slot.use == Use::kNamed || slot.use == Use::kLog)
      throw Error(wg::format("{} cannot be a stream", slot.option), "Give a file; one that is named - is ./-.");
    (slot.is_written() ? writers : readers).push_back(slot.option.empty() ? "an operand" : slot.option);
  }
  if (arguments.options.contains("json") && arguments.enabled("json") && arguments.prints_a_file) {
    throw Error("--json and a file named - both go to standard output", "Give a file's name in place of the -.");
  }
  if (writers.size() > 1) {
    throw Error(wg::format("{} and {} both go to standard output", writers[0], writers[1]), "Give one of them a file.");
  }
  if (readers.size() > 1) {
    throw Error(wg::format("{} can read only one of its inputs from standard input", command.name),
                "Give the others as files.");
  }
}

bool is_same_file(const Slot& output, const Slot& other) {
  const Path path = other.path != "-" ? other.path : other.is_written() ? "/dev/stdout" : "/dev/stdin";
  return output.path == other.path || wg::is_same_file(output.path, path);
}

void check_output(const Slot& output, const std::vector<Slot>& slots) {
  if (is_folder(output.path) || output.path.ends_with('/') || output.path.empty()) {
    throw Error(
        wg::format("{} takes a file, not '{}'", output.option.empty() ? "the output" : output.option, output.path),
        "Name a file, not a folder.");
  }
  std::error_code absent;
  // A pipe or a device loses nothing, and opening a pipe would wait for its reader.
  if (output.path == "-" || (std::filesystem::exists(output.path, absent) && !is_file(output.path))) return;
  for (const Slot& other : slots) {
    if (&other == &output || !is_same_file(output, other)) continue;
    throw Error(wg::format("{} would overwrite {}", output.label(), other.is_written() ? "another output" : "an input"),
                "Give it another name.");
  }
  if (output.use == Use::kLog) return;
  // As in "report --html old.json new.json", where the page's name was forgotten.
  if (const std::optional<Content> content = contents::content_of(output.path); content && !output.takes(*content)) {
    throw Error(wg::format("{} would overwrite {}", output.label(), describe(*content)),
                "Name the file to write there, or remove this one first.");
  }
  const AtomicFile can_be_written(output.path);
}

// Two of a kind, where an old and a new one may stand, are meant to be compared.
std::optional<std::string> how_to_compare(const Command& command, const std::vector<std::string>& operands,
                                          Content content) {
  const auto is_alike = [&](const std::string& path) { return contents::content_of(path) == content; };
  if (!command.operands.starts_with("[OLD]") || operands.size() != 2 || !std::ranges::all_of(operands, is_alike))
    return std::nullopt;
  if (content == Content::kResults || content == Content::kTrace)
    return "Try: warpgauge compare " + shell_quote(operands);
  const std::string timing = "warpgauge run " + shell_quote({operands[1], "--against", operands[0]});
  if (content == Content::kModule)
    return wg::format("Try: warpgauge cost {}\nOr time them: {}", shell_quote(operands), timing);
  return content == Content::kSuite ? std::optional("Try: " + timing) : std::nullopt;
}

Error misplaced(const Command& command, const Arguments& arguments, const Slot& slot, Content content) {
  std::vector<std::string_view> wanted;
  wanted.reserve(slot.holds.size());
  for (const Content each : slot.holds) wanted.push_back(describe(each));
  const std::string message = wg::format("{} holds {}, not {}", slot.path, describe(content), join(wanted, " or "));
  const std::string usage = "Usage: " + usage_line(command);
  if (std::ranges::count(command.reads, content) > 0) return Error(message, "Give it without an option.\n" + usage);
  if (const auto remedy = how_to_compare(command, arguments.operands, content)) return Error(message, *remedy);
  for (const Option& option : command.options) {
    if (option.use == Use::kOutput || option.value_name != "FILE" || std::ranges::count(option.holds, content) == 0)
      continue;
    return Error(message, wg::format("{}\nOr give it after --{}.", how_to_read(content, slot.path), option.name));
  }
  return Error(message, how_to_read(content, slot.path));
}

// A file in the folder that would do, a suite if there is one.
std::optional<Path> file_for(const Slot& slot) {
  constexpr size_t kMostFiles = 50;
  for (const std::string_view pattern : {"*.toml", "*after_optimizations.txt", "*"}) {
    std::vector<Path> files = list_folder(slot.path, pattern);
    files.resize(std::min(files.size(), kMostFiles));
    for (const Path& file : files) {
      if (const std::optional<Content> content = contents::content_of(file); content && slot.takes(*content))
        return file;
    }
  }
  return std::nullopt;
}

}  // namespace

void check_files(const Command& command, const Arguments& arguments) {
  for (const Option& option : command.options) {
    if (option.value_name == "DIR" && arguments.has(option.name)) check_folder(option, *arguments.text(option.name));
  }
  const std::vector<Slot> slots = slots_of(command, arguments);
  check_streams(command, arguments, slots);
  for (const Slot& slot : slots) {
    if (slot.is_written()) check_output(slot, slots);
    // Any bytes make a log, so no reader would object.
    const std::optional<Content> content = slot.takes(Content::kLog) ? contents::content_of(slot.path) : std::nullopt;
    if (content == Content::kTrace || content == Content::kResults || content == Content::kHistory)
      throw misplaced(command, arguments, slot, *content);
  }
}

Error with_misplaced_file(const Error& error, const Command& command, const Arguments& arguments) {
  for (const Slot& slot : slots_of(command, arguments)) {
    if (slot.is_written() || slot.holds.empty() || slot.takes(Content::kLog) || !contains(error.what(), slot.path))
      continue;
    if (const std::optional<Content> content = contents::content_of(slot.path)) {
      // The folder of a run holds its traces too.
      const bool may_hold_traces = slot.takes(Content::kTrace) && is_folder(slot.path);
      if (!slot.takes(*content) && !may_hold_traces) return misplaced(command, arguments, slot, *content);
    } else if (slot.takes(Content::kModule) && is_folder(slot.path)) {
      const std::optional<Path> file = file_for(slot);
      return Error(wg::format("{} is a folder, and holds no dump of XLA's", slot.path),
                   file ? "Name a file in it, such as " + shell_quote({file->string()}) : "Name a file in it.");
    }
  }
  return error;
}

}  // namespace wg::cli
