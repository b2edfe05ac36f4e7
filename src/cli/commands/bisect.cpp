#include "bisect/bisect.hpp"

#include <unistd.h>

#include <cstring>

#include "base/format.hpp"
#include "base/interruption.hpp"
#include "base/process.hpp"
#include "base/terminal.hpp"
#include "bisect/journal.hpp"
#include "cli/commands/options.hpp"
#include "cli/commands/run.hpp"
#include "model/versioned_json.hpp"
#include "report/bisection_text.hpp"
#include "runner/baseline.hpp"
#include "suite/reader/suite.hpp"
#include "workloads/hlo/hlo_kind.hpp"

namespace wg::cli {
namespace {

// To `git bisect run`, every other status from 1 to 127 is a bad commit.
constexpr int kGitSkip = 125;
constexpr int kGitAbort = 128;

// The options of `run` that say what is timed, and how.
constexpr std::string_view kFromRun[] = {"device",  "filter",    "plugin",    "runtime",    "import",
                                         "module",  "devices",   "unsharded", "passes",     "mode",
                                         "cache",   "precision", "max-time",  "iterations", "warmup-iterations",
                                         "timeout", "seed"};

void check_bisect_usage(const Arguments& arguments) {
  const bool is_git = arguments.enabled("git");
  if (arguments.has("flags") + arguments.has("plugins") + is_git != 1)
    throw Error("bisect needs one of --flags, --plugins and --git", "For example: --flags='--xla_a=1 --xla_b=2'");
  if (is_git != arguments.has("against"))
    throw Error("--git and --against go together", "Give a good module, suite or plugin from outside the checkout.");
  if (!is_git && !arguments.child_command.empty()) throw Error("a command to run first is for --git", "Leave it out.");
  if (arguments.has("plugins") && arguments.has("plugin"))
    throw Error("--plugin does not go with --plugins", "Leave it out.");
  if (!arguments.has("plugins") && arguments.operands.size() > 1)
    throw Error(wg::format("bisect did not expect '{}'", arguments.operands[1]), "It takes one module or suite.");
  if (arguments.enabled("resume") && (is_git || !arguments.has("out")))
    throw Error(is_git ? "--resume does not go with --git" : "--resume needs a folder for the results",
                is_git ? "git keeps its own place." : "Add --out DIR.");
}

void require_one_case(const std::vector<suite::Job>& jobs) {
  int64_t cases = 0;
  for (const suite::Job& job : jobs) cases += std::ssize(job.cases);
  if (cases == 1) return;
  throw Error(wg::format("bisect takes one benchmark, and this makes {}", cases),
              "Choose one with --filter; 'warpgauge run FILE --list' shows their names.");
}

runner::Variant read_benchmark(const std::string& file, const suite::Settings& settings, const Arguments& arguments,
                               const Path& scratch) {
  return {finalize_jobs(suite::load_jobs({file}, scratch, settings.hlo.module), settings),
          {.target = {arguments.choice<DeviceKind>("device"), arguments.text("plugin"), settings.timeout_ns}}};
}

// A shell turns `--plugins builds/*.so` into one value and many operands.
std::vector<std::string> take_plugins(const Arguments& arguments, std::vector<std::string>& files) {
  std::vector<std::string> plugins;
  for (const std::string& list : arguments.all("plugins")) {
    for (const std::string_view plugin : is_file(list) ? std::vector<std::string_view>{list} : split(list, ',')) {
      if (!trim(plugin).empty()) plugins.emplace_back(trim(plugin));
    }
  }
  const auto is_plugin = [](const std::string& file) {
    return file.ends_with(".so") || runner::parse_baseline({file}).plugin;
  };
  if (arguments.all("plugins").size() > 1 && std::ranges::any_of(files, is_plugin))
    throw Error("the order of these plugins is unclear", "Give them all after one --plugins.");
  std::ranges::copy_if(files, std::back_inserter(plugins), is_plugin);
  std::erase_if(files, is_plugin);
  if (files.size() != 1)
    throw Error("bisect needs one module or suite beside the plugins", "Give it before --plugins.");
  const auto by_number = [](const std::string& a, const std::string& b) {
    return strverscmp(a.c_str(), b.c_str()) < 0;
  };
  if (std::ranges::is_sorted(plugins) && !std::ranges::is_sorted(plugins, by_number))
    print_warning("the plugins stand in the order of the alphabet, where 10 comes before 2; 'ls -v' sorts by number");
  return plugins;
}

// They often come from a file, which may have comments.
std::vector<std::string> read_candidate_flags(const Arguments& arguments) {
  const std::string text = join(arguments.all("flags"), "\n");
  std::vector<std::string_view> lines = split(text, '\n');
  std::erase_if(lines, [](std::string_view line) { return trim(line).starts_with('#'); });
  return workloads::split_xla_flags(join(lines, " "));
}

int present_bisection(const Bisection& bisection, const Arguments& arguments, int if_unclear) {
  const std::string json = json_text(to_versioned_json(bisection));
  if (const std::optional<Path> out = arguments.text("out")) write_file(*out / bisect::kConclusionFileName, json);
  print(arguments.enabled("json") ? json : report::bisection_text(bisection, Terminal::standard_output()));
  if (arguments.has("out")) print_note(wg::format("Results are in {}.", *arguments.text("out")));
  return bisection.verdict == Outcome::kSlower ? kExitFinding
         : bisection.verdict == Outcome::kSame ? kExitOk
                                               : if_unclear;
}

// A baseline that is the file under test would make every commit good.
runner::Baseline read_git_baseline(const Arguments& arguments) {
  runner::Baseline baseline = runner::parse_baseline(arguments.all("against"));
  if (baseline.files.empty() && !(baseline.plugin && (arguments.has("plugin") || environment("WARPGAUGE_PLUGIN") ||
                                                      !arguments.child_command.empty()))) {
    throw Error("nothing that is timed would differ from the baseline by the commit",
                "Give --against a good module or suite; or a good plugin, and this commit's with --plugin.");
  }
  std::vector<std::string> files = baseline.files;
  if (baseline.plugin) files.push_back(*baseline.plugin);
  for (const std::string& file : files) {
    std::error_code absent;
    if (!std::filesystem::exists(file, absent))
      throw Error(wg::format("there is no baseline {}", file), "Check its path.");
    if (is_same_file(file, file == baseline.plugin ? arguments.text("plugin").value_or("") : arguments.operands[0]))
      throw Error(wg::format("the baseline {} is the file under test", file), "Copy a good one out of the checkout.");
  }
  return baseline;
}

// The same for what a suite names. git runs this in the checkout's top folder.
void check_stays_outside(const suite::Case& good, const suite::Case& tested) {
  std::error_code absent;
  const Path file = std::filesystem::canonical(good.workload.file.value_or(""), absent);
  const bool is_inside = !absent && *file.lexically_relative(std::filesystem::current_path()).begin() != "..";
  if (is_inside && is_same_file(file, tested.workload.file.value_or("")))
    throw Error(wg::format("the baseline times {}, which changes with the commit", file.string()),
                "Copy a good one out of the checkout too.");
}

int judge_this_commit(const suite::Settings& settings, const bisect::Options& options, const Arguments& arguments) {
  const runner::Baseline baseline = read_git_baseline(arguments);
  const TemporaryFolder scratch;
  // A slip shows before anything is built, and does not pass for this commit's fault.
  if (!baseline.files.empty()) {
    std::vector<suite::Job> good =
        finalize_jobs(suite::load_jobs(baseline.files, scratch.path(), settings.hlo.module), settings);
    filter_jobs(good, arguments.all("filter"));
    require_one_case(good);
  }
  if (const auto& command = arguments.child_command;
      !command.empty() && !contains(command[0], "/") && !find_on_path(command[0]))
    throw Error(wg::format("there is no program '{}'", command[0]), "Check its name, and the PATH.");
  runner::Variant benchmark;
  try {
    if (!arguments.child_command.empty()) {
      const ExitStatus status =
          Child({.arguments = arguments.child_command, .descriptors = {{STDOUT_FILENO, STDERR_FILENO}}}).wait();
      if (!status.ok()) throw Error(wg::format("{} {}", shell_quote(arguments.child_command), status.describe()));
    }
    if (const auto plugin = arguments.text("plugin"); plugin && !is_file(*plugin))
      throw Error("there is no plugin file " + *plugin);
    benchmark = read_benchmark(arguments.operands[0], settings, arguments, scratch.path());
    std::vector<suite::Job> chosen = benchmark.jobs;
    filter_jobs(chosen, arguments.all("filter"));
  } catch (const Error& error) {
    const Bisection skipped{.benchmark = arguments.operands[0],
                            .over = "commit",
                            .candidate_count = 1,
                            .threshold = options.policy.threshold,
                            .trials = {{.candidates = {"this commit"}, .error = error.what()}}};
    return present_bisection(skipped, arguments, kGitSkip);
  }
  const runner::Variant before =
      runner::pair_with_baseline(benchmark, baseline, settings, arguments.all("filter"), scratch.path());
  require_one_case(before.jobs);
  require_one_case(benchmark.jobs);
  if (!baseline.plugin) check_stays_outside(before.jobs[0].cases[0], benchmark.jobs[0].cases[0]);
  return present_bisection(bisect::judge_commit(before, benchmark, options), arguments, kGitSkip);
}

int bisect_candidates(const suite::Settings& settings, const bisect::Options& options, const Arguments& arguments) {
  std::vector<std::string> files = arguments.operands;
  const std::vector<std::string> plugins =
      arguments.has("plugins") ? take_plugins(arguments, files) : std::vector<std::string>();
  const std::vector<std::string> flags = read_candidate_flags(arguments);
  const TemporaryFolder scratch;
  runner::Variant benchmark = read_benchmark(files[0], settings, arguments, scratch.path());
  filter_jobs(benchmark.jobs, arguments.all("filter"));
  require_one_case(benchmark.jobs);
  return present_bisection(arguments.has("plugins") ? bisect::bisect_plugins(benchmark, plugins, options)
                                                    : bisect::bisect_flags(benchmark, flags, options),
                           arguments, kExitInconclusive);
}

int run_bisect(const Arguments& given) {
  check_bisect_usage(given);
  // Those that bisect lacks read as not given.
  Arguments arguments = given;
  for (const Option& option : run_command().options) arguments.options.try_emplace(std::string(option.name));
  suite::Settings settings = read_run_settings(arguments);
  const bisect::Options options{{*arguments.percentage("threshold"), static_cast<size_t>(*settings.processes)},
                                *arguments.choice<Metric>("metric"),
                                arguments.text("out"),
                                arguments.enabled("resume")};
  settings.processes = 1;
  try {
    return (arguments.enabled("git") ? judge_this_commit : bisect_candidates)(settings, options, arguments);
  } catch (const Interrupted& interruption) {
    print_warning(options.out && !arguments.enabled("git") ? "interrupted; --resume goes on from here" : "interrupted");
    return 128 + interruption.signal;
  }
}

}  // namespace

Command bisect_command() {
  Command command{
      .name = "bisect",
      .summary = "Find the XLA flags, plugin or commit that made a benchmark slower",
      .operands = "FILE [-- CMD]",
      .min_operands = 1,
      .max_operands = kAnyNumber,
      .reads = {Content::kModule, Content::kSuite},
      .runs_child = true,
      .options =
          {{"flags", "FLAGS", "The XLA flags to search; each disabled pass counts as one; may repeat"},
           {"plugins", "LIST", "The builds to search, from the oldest to the newest; may repeat"},
           {"git", "", "Judge this commit for 'git bisect run', after running the CMD that builds it, if any"},
           {"against", "BASELINE", "With --git: a good module, suite or plugin, from outside the checkout; may repeat"},
           {"threshold", "PERCENT", "The smallest slowdown to look for", "2%"},
           {"metric", "", "The time of a GPU's row to go by", "busy", {"busy", "span", "loop"}},
           {"processes", "N", "The most fresh processes for one question about a trial", "8"},
           in_section(
               "Output",
               {"out", "DIR",
                "Write bisection.json here, with every process's time and the files of each culprit and its baseline"}),
           {"resume", "", "Keep the processes that are in --out already, and go on"},
           kJsonOption},
      .details = {"FILE is a module, or a suite of which --filter leaves one benchmark. A trial is one set of flags or "
                  "one plugin. It gets more processes only while its answer is unclear, and fresh ones confirm each "
                  "culprit. Flags that do harm only together are found too."},
      .statuses =
          "0 if nothing is slower; 1 if there is a culprit; 2 for an error; 3 if it cannot tell. With --git: 0 for a "
          "good commit; 1 for a bad one; 125 if it cannot tell, build or run; 128 for an error, which stops git",
      .examples = {"warpgauge bisect step.hlo --flags=\"$(cat flags.txt)\"",
                   "warpgauge bisect step.hlo --plugins builds/*.so --out search",
                   "git bisect run warpgauge bisect step.hlo --git --against ../good.hlo --threshold 10% -- make"},
      .status_of_error =
          [](const std::vector<std::string>& words) {
            const auto end = std::ranges::find(words, "--");
            const auto is_git = [](const std::string& word) { return word == "--git" || word == "--git=true"; };
            return std::any_of(words.begin(), end, is_git) ? kGitAbort : kExitError;
          },
      .run = run_bisect};
  command.options.push_back(in_section("As for run", {"xla-flags", "FLAGS", "Flags that every trial has; may repeat"}));
  for (const Option& option : run_command().options) {
    if (std::ranges::count(kFromRun, option.name) == 0) continue;
    Option& taken = command.options.emplace_back(in_section("", option));
    // A trial has one time.
    if (taken.name == "mode") std::erase(taken.choices, "both");
  }
  return command;
}

}  // namespace wg::cli
