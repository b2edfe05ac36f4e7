#include "bisect/journal.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/input.hpp"
#include "base/terminal.hpp"
#include "model/result_json.hpp"
#include "model/versioned_json.hpp"

namespace wg::bisect {
namespace {

struct Saved {
  std::string recipe;
  std::vector<Process> processes;

  static void fields(auto& self, auto& visit) {
    WG_FIELD(recipe);
    WG_FIELD(processes);
  }
};

void forget_earlier_search(const Path& folder, const std::string& recipe, const Path& journal) {
  if (!recipe.empty() && !is_file(folder / kConclusionFileName) &&
      contains(try_read_file(journal).value_or(""), recipe)) {
    throw Error(wg::format("{} holds this search, unfinished", folder.string()),
                wg::format("Add --resume to go on, or remove {} to start again.", journal.string()));
  }
  for (const Path& trial : list_folder(folder, "trial-????????")) {
    if (is_file(trial / kResultsFileName)) std::filesystem::remove_all(trial);
  }
  std::filesystem::remove(folder / kConclusionFileName);
  std::filesystem::remove(journal);
}

}  // namespace

Journal::Journal(const Path& folder, std::string recipe, bool resume)
    : file_(folder / "bisect-processes.json"), recipe_(std::move(recipe)) {
  if (!is_file(file_)) return;
  if (!resume) {
    forget_earlier_search(folder, recipe_, file_);
    return;
  }
  const std::string afresh = "Give the same arguments as then, or another --out.";
  auto saved = read_json_value<Saved>(parse_json(Input(file_).read_all(), file_.string()), file_.string());
  if (saved.recipe != recipe_)
    throw Error("cannot resume: the earlier attempt had another benchmark, candidates, settings or plugin", afresh);
  for (const Process& process : saved.processes) {
    if (!process.error && !(process.time_ns > 0 && process.variance.value_or(0) >= 0))
      throw Error(wg::format("cannot resume: {} has a process without a time", file_.string()), afresh);
  }
  earlier_ = std::move(saved.processes);
  // What made a process fail may have been mended since.
  std::erase_if(earlier_, [](const Process& process) { return process.error.has_value(); });
  print_note(wg::format("Keeping {} from the earlier attempt.", plural(std::ssize(earlier_), "process", "processes")));
}

std::optional<Process> Journal::replay(const Choice& choice) {
  const auto found = std::ranges::find(earlier_, choice, &Process::choice);
  if (found == earlier_.end()) return std::nullopt;
  processes_.push_back(*found);
  earlier_.erase(found);
  return processes_.back();
}

void Journal::add(Process process) {
  processes_.push_back(std::move(process));
  Saved saved{recipe_, processes_};
  saved.processes.insert(saved.processes.end(), earlier_.begin(), earlier_.end());
  write_file(file_, json_text(to_versioned_json(saved)));
}

}  // namespace wg::bisect
