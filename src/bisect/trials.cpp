#include "bisect/trials.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/hash.hpp"
#include "base/interruption.hpp"
#include "base/terminal.hpp"
#include "base/text.hpp"
#include "compare/noise.hpp"
#include "results/setup.hpp"

namespace wg::bisect {

Trials::Trials(Subject subject, Path folder, std::string recipe, bool resume)
    : subject_(std::move(subject)), folder_(std::move(folder)), journal_(folder_, std::move(recipe), resume) {}

size_t Trials::number_of(const Choice& choice) {
  if (std::ranges::count(choices_, choice) == 0) choices_.push_back(choice);
  return std::ranges::find(choices_, choice) - choices_.begin() + 1;
}

std::optional<Reading> Trials::measure(const Choice& choice, bool keep) {
  const size_t number = number_of(choice);
  std::optional<Process> process = journal_.replay(choice);
  if (!process) {
    process = run(choice, keep && !folder_of(choice));
    check_setup(*process);
    journal_.add(*process);
    print_note(wg::format("Trial {}, {}: {}", number, subject_.describe(choice),
                          process->error ? "failed" : format_duration(*process->time_ns)));
  }
  return process->error ? std::nullopt : std::optional(Reading{*process->time_ns, process->variance});
}

Process Trials::run(const Choice& choice, bool keep) {
  constexpr size_t kFolderDigits = 8;
  runner::Variant variant = subject_.variant_of(choice);
  suite::Settings& settings = variant.jobs.at(0).settings;
  settings.processes = 1;
  if (!keep) settings.hlo.roofline = false;
  // A flag that the plugin refuses must fail, and not be timed through another XLA.
  if (!processes().empty() && processes()[0].runtime)
    settings.hlo.runtime = processes()[0].runtime == "jax" ? suite::Runtime::kJax : suite::Runtime::kPlugin;
  Process process{.choice = choice};
  if (keep) process.folder = "trial-" + content_hash(join(names_of(choice), "\n")).substr(0, kFolderDigits);
  variant.options.out = keep ? std::optional(folder_ / *process.folder) : std::nullopt;
  variant.options.announces = !std::exchange(has_run_, true);
  try {
    const runner::RunOutcome outcome = runner::run_jobs(std::move(variant.jobs), variant.options);
    if (outcome.interrupted_by != 0) throw Interrupted(outcome.interrupted_by);
    read_row(outcome.results, process);
  } catch (const Error& error) {
    process.error = error.describe();
  }
  return process;
}

void Trials::read_row(const Results& results, Process& process) const {
  const Benchmark& row = results.benchmarks.at(0);
  process.notes = row.notes;
  if (!row.measured()) throw Error(row.error.value_or("it has no time"));
  const Time& time = *row.time;
  const Metric metric = subject_.metric;
  process.time_ns = metric == Metric::kSpan ? time.span_ns : metric == Metric::kLoop ? time.loop_ns : time.median_ns;
  if (!(process.time_ns > 0)) throw Error(wg::format("it has no {} time", name_of(metric)), "Leave out --metric.");
  // The interval is that of the busy time. The others' noise has to show between processes.
  if (metric == Metric::kBusy) process.variance = compare::own_variance(time);
  process.on_gpu = row.device == DeviceKind::kGpu;
  if (process.on_gpu && metric == Metric::kBusy) process.wall_ns = time.wall_ns;
  const results::Setup setup = results::setup_of(row, results.machine);
  process.card = setup.card;
  process.experiment = setup.experiment;
  process.runtime = row.runtime;
  for (const Cause& cause : row.trust.value_or(Trust()).causes) {
    if (cause.verdict == Verdict::kUntrusted) process.distrust.emplace_back(cause.kind.word());
  }
}

void Trials::check_setup(const Process& process) const {
  if (processes().empty() || !results::known_to_differ(processes()[0].card, process.card)) return;
  throw Error("the earlier trials ran on another card or host, whose times do not carry over",
              "Bisect on one device, without --resume.");
}

std::vector<std::string> Trials::names_of(const Choice& choice) const {
  std::vector<std::string> names;
  names.reserve(choice.size());
  for (const size_t position : choice) names.push_back(subject_.candidates[position]);
  return names;
}

std::optional<std::string> Trials::error_of(const Choice& choice) const {
  const auto last = std::ranges::find(processes().rbegin(), processes().rend(), choice, &Process::choice);
  return last == processes().rend() ? std::nullopt : last->error;
}

std::optional<Path> Trials::folder_of(const Choice& choice) const {
  const auto kept = std::ranges::find_if(
      processes(), [&](const Process& each) { return each.choice == choice && each.folder && !each.error; });
  return kept == processes().end() ? std::nullopt : std::optional(folder_ / Path(*kept->folder).filename());
}

std::vector<Trial> Trials::summary() const {
  std::vector<Trial> trials;
  for (const Choice& choice : choices_) {
    Trial& trial = trials.emplace_back(Trial{.candidates = names_of(choice), .error = error_of(choice)});
    if (const std::optional<Path> folder = folder_of(choice)) trial.folder = folder->filename();
    for (const Process& process : processes()) {
      if (process.choice == choice && !process.error) trial.process_medians_ns.push_back(*process.time_ns);
    }
  }
  return trials;
}

}  // namespace wg::bisect
