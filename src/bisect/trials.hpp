#pragma once

#include <functional>

#include "bisect/journal.hpp"
#include "runner/runner.hpp"

namespace wg::bisect {

// What is bisected.
struct Subject {
  // A name for each, such as the flag itself.
  std::vector<std::string> candidates;
  // One benchmark, as a trial runs it.
  std::function<runner::Variant(const Choice&)> variant_of;
  // For the progress, such as "16 of 32 flags".
  std::function<std::string(const Choice&)> describe;
  Metric metric = Metric::kBusy;
};

// Runs the processes that a search asks for, and remembers them.
class Trials {
 public:
  // Files go to `folder`. Throws Error.
  Trials(Subject subject, Path folder, std::string recipe, bool resume);

  // Throws Interrupted, or Error for what would make every trial meaningless.
  std::optional<Reading> measure(const Choice& choice, bool keep);

  const std::vector<Process>& processes() const { return journal_.processes(); }
  std::vector<std::string> names_of(const Choice& choice) const;
  // Why a trial failed, if it did.
  std::optional<std::string> error_of(const Choice& choice) const;
  // The folder with a trial's results and files, if they were kept.
  std::optional<Path> folder_of(const Choice& choice) const;
  std::vector<Trial> summary() const;

 private:
  size_t number_of(const Choice& choice);
  Process run(const Choice& choice, bool keep);
  void read_row(const Results& results, Process& process) const;
  void check_setup(const Process& process) const;

  Subject subject_;
  Path folder_;
  Journal journal_;
  // In the order of their first processes.
  std::vector<Choice> choices_;
  bool has_run_ = false;
};

}  // namespace wg::bisect
