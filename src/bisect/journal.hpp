#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "bisect/evidence.hpp"

namespace wg::bisect {

// Beside the journal, once the search has ended.
constexpr std::string_view kConclusionFileName = "bisection.json";

// What one process gave.
struct Process {
  Choice choice;
  // Both absent if it failed.
  std::optional<double> time_ns;
  std::optional<double> variance;
  std::optional<std::string> error;
  // Beside a GPU's busy time: what a caller waits, which gaps between kernels lengthen.
  std::optional<double> wall_ns;
  bool on_gpu = false;
  // The card or host, and the way of timing.
  std::string card;
  std::string experiment;
  std::optional<std::string> runtime;
  // The causes that make it untrusted.
  std::vector<std::string> distrust;
  std::vector<std::string> notes;
  std::optional<std::string> folder;

  static void fields(auto& self, auto& visit) {
    WG_FIELD(choice);
    WG_FIELD(time_ns);
    WG_FIELD(variance);
    WG_FIELD(error);
    WG_FIELD(wall_ns);
    WG_FIELD(on_gpu);
    WG_FIELD(card);
    WG_FIELD(experiment);
    WG_FIELD(runtime);
    WG_FIELD(distrust);
    WG_FIELD(notes);
    WG_FIELD(folder);
  }
};

// Every process of a bisection, saved as it ends. The search depends on nothing else, so one that is given the same
// processes again takes the same way, up to where the earlier one stopped.
class Journal {
 public:
  // `recipe` is a hash of all that the processes depend on. Throws Error if it is to resume another
  // search, or to replace this one before it has ended.
  Journal(const Path& folder, std::string recipe, bool resume);

  // The next process of this trial from the earlier attempt, which then counts as added.
  std::optional<Process> replay(const Choice& choice);
  void add(Process process);
  const std::vector<Process>& processes() const { return processes_; }

 private:
  Path file_;
  std::string recipe_;
  std::vector<Process> processes_;
  std::vector<Process> earlier_;
};

}  // namespace wg::bisect
