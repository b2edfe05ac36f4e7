#include "cli/commands/run.hpp"

#include "base/error.hpp"
#include "base/terminal.hpp"
#include "cli/commands/against.hpp"
#include "cli/commands/distributed.hpp"
#include "cli/commands/hlo_options.hpp"
#include "cli/commands/measuring.hpp"
#include "cli/commands/options.hpp"
#include "cli/commands/sharding.hpp"
#include "runner/sharding/sharded_run.hpp"
#include "suite/reader/suite.hpp"
#include "workloads/hlo/hlo_kind.hpp"
#include "workloads/hlo/variants.hpp"

namespace wg::cli {

suite::Settings read_run_settings(const Arguments& arguments) {
  suite::Settings settings = read_measuring_options(arguments);
  settings.mode = arguments.choice<suite::ModeChoice>("mode");
  for (const std::string& flags : arguments.all("xla-flags")) {
    std::ranges::move(workloads::split_xla_flags(flags), std::back_inserter(settings.xla_flags));
  }
  settings.xla_flags.insert(settings.xla_flags.end(), arguments.prefixed.begin(), arguments.prefixed.end());
  settings.autotune_cache = arguments.text("autotune-cache");
  settings.hlo = read_hlo_options(arguments);
  settings.save_arrays = arguments.enabled("save-arrays");
  if (settings.save_arrays && !arguments.has("out")) throw Error("--save-arrays has nowhere to save", "Add --out DIR.");
  return settings;
}

namespace {

// Those of the command line replace a suite's.
std::vector<suite::Job> with_variants(std::vector<suite::Job> jobs, const Arguments& arguments) {
  if (!arguments.has("variants")) return jobs;
  if (arguments.has("against"))
    throw Error("--variants does not go with --against", "Make the baseline the first variant.");
  if (std::ranges::count(jobs, "hlo", &suite::Job::kind) == 0)
    throw Error("--variants gives XLA flags, but no benchmark here runs through XLA", "Give it a module.");
  std::vector<workloads::FlagSet> sets;
  for (const std::string& text : arguments.all("variants")) sets.push_back(workloads::parse_flag_set(text));
  for (suite::Job& job : jobs) {
    if (job.kind == "hlo") workloads::set_variants(job, sets);
  }
  return jobs;
}

void check_race(const std::vector<suite::Job>& jobs, const Arguments& arguments) {
  const auto is_module = [](const suite::Job& job) { return job.kind == "hlo"; };
  const auto races = [](const suite::Job& job) { return job.settings.limits.race == true; };
  if (!std::ranges::all_of(jobs, is_module) || std::ranges::none_of(jobs, races)) return;
  const std::string reason = "each module and set of flags runs in its own processes";
  if (arguments.enabled("race")) throw Error("--race does not go with modules", "Leave it out: " + reason + ".");
  // It may be meant for entries that a filter left out.
  print_warning("the suite's race does nothing here, since " + reason);
}

int run_benchmarks(const Arguments& arguments) {
  const suite::Settings settings = read_run_settings(arguments);
  const TemporaryFolder scratch;
  std::vector<suite::Job> jobs = finalize_jobs(
      with_variants(suite::load_jobs(arguments.operands, scratch.path(), settings.hlo.module), arguments), settings);
  check_race(jobs, arguments);
  runner::RunOptions options{.target = worker::TargetOptions{arguments.choice<DeviceKind>("device"),
                                                             arguments.text("plugin"), settings.timeout_ns},
                             .out = arguments.text("out")};
  if (arguments.has("against")) check_distributed(jobs, arguments);
  if (arguments.has("against") && !arguments.enabled("list"))
    return run_against({std::move(jobs), options}, settings, arguments);
  if (arguments.has("threshold") && !arguments.has("against")) {
    throw Error("--threshold is for --against", "Give it to 'warpgauge compare' instead.");
  }
  check_sharding(arguments);
  check_lone_module(jobs, arguments);
  options.resume = arguments.enabled("resume");
  options.suite = jobs;
  filter_jobs(jobs, arguments.all("filter"));
  check_distributed(jobs, arguments);
  if (const auto shard = arguments.text("shard")) {
    options.shard = runner::plan_for_shard(runner::parse_shard(*shard), jobs, options, arguments.text("durations"));
    jobs = runner::jobs_of_shard(std::move(jobs), *options.shard);
  }
  if (arguments.enabled("list")) return list_jobs(jobs, arguments);
  return run_where_asked(std::move(jobs), options, arguments);
}

}  // namespace

Command run_command() {
  Command command{
      .name = "run",
      .summary = "Benchmark HLO or StableHLO modules, or a TOML suite",
      .operands = "FILE...",
      .min_operands = 1,
      .max_operands = kAnyNumber,
      .reads = {Content::kModule, Content::kSuite},
      .open_prefix = "--xla_",
      .options = with_measuring_options({
          {"device", "", "Where to run; auto takes the GPU if there is one", "auto", {"auto", "gpu", "cpu"}},
          {"filter", "PATTERN", "Only benchmarks with this in their name, or as a tag; * and ? are wild; may repeat"},
          in_section("HLO", kPluginOption),
          {"xla-flags", "FLAGS",
           "Added to $XLA_FLAGS and the suite's; may repeat. A --xla_NAME=VALUE may also be given directly"},
          {"autotune-cache", "DIR", "Keep XLA's autotuning choices here and reuse them, for each plugin apart"},
          {"save-arrays", "", "Save each input and output as a .npy file"},
      }),
      .details = {"FILE is HLO text, an HLO proto or snapshot, StableHLO, a jax.export, a folder from --xla_dump_to, "
                  "or a suite. Options override a suite's keys."},
      .statuses =
          "0 if all went well; 1 if a benchmark failed, or is slower than --against; 2 for an error; 3 if "
          "--require-trusted "
          "got less, or --against cannot tell",
      .examples = {"warpgauge run module.hlo",
                   "warpgauge run suite.toml --filter attention --processes 5 --out results",
                   "warpgauge run new.hlo --against old.hlo"},
      .run = run_benchmarks};
  command.options.push_back(kLaunchesOption);
  for (const auto& more : {against_options(), sharding_options(), distributed_options()}) {
    command.options.insert(command.options.end(), more.begin(), more.end());
  }
  add_hlo_options(command.options);
  return command;
}

}  // namespace wg::cli
