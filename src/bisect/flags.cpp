#include "bisect/flags.hpp"

#include <algorithm>
#include <cstdlib>
#include <set>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/interruption.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "workloads/hlo/hlo_kind.hpp"
#include "workloads/hlo/launch_plan.hpp"
#include "workloads/hlo/pass_names.hpp"

namespace wg::bisect {
namespace {

constexpr std::string_view kDisabling = "--xla_disable_hlo_passes=";

std::string_view unquoted(std::string_view value) {
  const bool is_quoted = value.size() >= 2 && (value[0] == '"' || value[0] == '\'') && value.back() == value[0];
  return is_quoted ? value.substr(1, value.size() - 2) : value;
}

std::string_view pass_disabled_by(std::string_view flag) {
  return flag.starts_with(kDisabling) ? unquoted(flag.substr(kDisabling.size())) : std::string_view();
}

std::vector<std::string> passes_in_log(std::string_view log) {
  constexpr std::string_view kPass = "  HLO pass ";
  std::set<std::string> passes;
  for (const std::string_view line : split(log, '\n')) {
    if (const size_t at = line.find(kPass); at != std::string_view::npos) {
      passes.emplace(trim(line.substr(at + kPass.size())));
    } else if (contains(line, "Running HLO pass pipeline on module")) {
      passes.emplace(trim(line.substr(line.rfind(": ") + 1)));
    }
  }
  return {passes.begin(), passes.end()};
}

// Sets a variable for the workers that start meanwhile.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const char* value) : name_(name), before_(environment(name)) {
    setenv(name, value, 1);
  }
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable() { before_ ? setenv(name_, before_->c_str(), 1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> before_;
};

struct Compiled {
  std::vector<std::string> passes;
  std::vector<std::string> notes;
};

// XLA takes any name for a pass, but it can be made to log those that it runs.
Compiled try_once(runner::Variant benchmark) {
  const TemporaryFolder folder;
  const ScopedVariable modules("TF_CPP_VMODULE", "hlo_pass_pipeline=1");
  const ScopedVariable level("TF_CPP_MIN_LOG_LEVEL", "0");
  benchmark.jobs[0].settings.override_with(
      {.limits = {.iterations = 1, .warmup_iterations = 0}, .hlo = {.roofline = false}});
  benchmark.options.out = folder.path();
  benchmark.options.announces = false;
  const runner::RunOutcome outcome = runner::run_jobs(std::move(benchmark.jobs), benchmark.options);
  if (outcome.interrupted_by != 0) throw Interrupted(outcome.interrupted_by);
  const Benchmark& row = outcome.results.benchmarks.at(0);
  if (!row.measured()) return {};
  return {passes_in_log(try_read_file(folder.path() / row.artifacts.at("log")).value_or("")), row.notes};
}

std::vector<std::string> one_for_each_pass(const std::vector<std::string>& flags) {
  std::vector<std::string> separate;
  for (const std::string& flag : flags) {
    if (!flag.starts_with(kDisabling)) {
      separate.push_back(flag);
      continue;
    }
    for (const std::string_view listed : split(pass_disabled_by(flag), ',')) {
      const std::string pass(trim(listed));
      if (!pass.empty()) separate.push_back(std::string(kDisabling) + (contains(pass, " ") ? '"' + pass + '"' : pass));
    }
  }
  return separate;
}

// Some flags add to what earlier ones gave, as do lists whose items start with + or -.
bool overrides(std::string_view later, std::string_view earlier) {
  constexpr std::string_view kAdding[] = {"--xla_disable_hlo_passes", "--xla_enable_hlo_passes_only",
                                          "--xla_backend_extra_options"};
  const std::string_view name = later.substr(0, later.find('='));
  const std::string_view value = unquoted(later.substr(std::min(name.size() + 1, later.size())));
  const bool adds = std::ranges::count(kAdding, name) > 0 ||
                    (value.size() > 1 && contains("+-", value.substr(0, 1)) && is_letter(value[1]));
  return later == earlier || (!adds && name == earlier.substr(0, earlier.find('=')));
}

}  // namespace

std::vector<std::string> separate_flags(const std::vector<std::string>& flags, std::vector<std::string>& notes) {
  std::vector<std::string> separate;
  for (const std::string& flag : one_for_each_pass(flags)) {
    std::erase_if(separate, [&](const std::string& earlier) {
      if (earlier != flag && overrides(flag, earlier))
        notes.push_back(wg::format("{} is left out, since {} overrides it", earlier, flag));
      return overrides(flag, earlier);
    });
    separate.push_back(flag);
  }
  return separate;
}

void take_out_of_baseline(const std::vector<std::string>& candidates, suite::Job& job,
                          std::vector<std::string>& notes) {
  std::vector<std::string> taken;
  const auto without_candidates = [&](const std::vector<std::string>& flags) {
    std::vector<std::string> rest;
    for (const std::string& flag : one_for_each_pass(flags))
      (std::ranges::count(candidates, flag) > 0 ? taken : rest).push_back(flag);
    return rest;
  };
  if (const std::string inherited = environment("XLA_FLAGS").value_or(""); !trim(inherited).empty()) {
    // It may name a file of flags instead.
    const std::string text = trim(inherited).starts_with("--") ? inherited : try_read_file(inherited).value_or("");
    const std::vector<std::string> rest = without_candidates(workloads::split_xla_flags(text));
    if (!taken.empty()) setenv("XLA_FLAGS", join(rest, " ").c_str(), 1);
  }
  // A variant's flags would come last, and override the candidates.
  if (workloads::HloSpec spec = workloads::hlo_spec_of(job.cases.at(0)); spec.flags) {
    job.settings.override_with({.xla_flags = std::exchange(*spec.flags, {})});
    job.cases[0].spec = workloads::hlo_spec_text(spec);
  }
  job.settings.xla_flags = without_candidates(job.settings.xla_flags);
  if (!taken.empty())
    notes.push_back(
        wg::format("the benchmark already had {} of the flags; trials have those only as candidates", taken.size()));
}

// A pass that does not run here may run under another of the flags, so only one that is nowhere in XLA is an error.
void check_passes(const runner::Variant& benchmark, const std::vector<std::string>& flags,
                  std::vector<std::string>& notes) {
  std::vector<std::string> disabling = flags;
  std::erase_if(disabling, [](const std::string& flag) { return pass_disabled_by(flag).empty(); });
  if (disabling.empty()) return;
  const Compiled plain = try_once(benchmark);
  const std::vector<std::string>& known = plain.passes;
  std::erase_if(disabling,
                [&](const std::string& flag) { return std::ranges::count(known, pass_disabled_by(flag)) > 0; });
  if (disabling.empty()) return;
  if (disabling.size() == flags.size() && std::ranges::count(plain.notes, workloads::kPassesSkippedNote) > 0)
    throw Error(std::string(workloads::kPassesSkippedNote),
                "Give the module from before the optimisations, or add --passes all.");
  runner::Variant with_others = benchmark;
  with_others.jobs[0].settings.override_with({.xla_flags = disabling});
  const std::vector<std::string> complaints = try_once(std::move(with_others)).notes;
  std::vector<std::string_view> idle;
  for (const std::string& flag : disabling) {
    const std::string_view pass = idle.emplace_back(pass_disabled_by(flag));
    if (std::ranges::count(complaints,
                           workloads::unknown_pass_note(kDisabling.substr(0, kDisabling.size() - 1), pass)) == 0)
      continue;
    const std::string nearest = did_you_mean(pass, {known.begin(), known.end()});
    throw Error(wg::format("this XLA has no pass called '{}'", pass),
                !nearest.empty() ? nearest
                : known.empty()  ? "Leave it out."
                                 : "For this module it runs: " + join(known, ", "));
  }
  if (!known.empty())
    notes.push_back("without the flags, XLA runs no pass of these names for this module: " + join(idle, ", "));
}

}  // namespace wg::bisect
