#include "bisect/flags.hpp"

#include <algorithm>
#include <cstdlib>
#include <set>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/interruption.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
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

}  // namespace

std::vector<std::string> separate_flags(const std::vector<std::string>& flags) {
  std::vector<std::string> separate;
  const auto add = [&](const std::string& flag) {
    std::erase(separate, flag);
    separate.push_back(flag);
  };
  for (const std::string& flag : flags) {
    if (!flag.starts_with(kDisabling)) {
      add(flag);
      continue;
    }
    for (const std::string_view listed : split(pass_disabled_by(flag), ',')) {
      const std::string pass(trim(listed));
      if (!pass.empty()) add(std::string(kDisabling) + (contains(pass, " ") ? '"' + pass + '"' : pass));
    }
  }
  return separate;
}

// A pass that does not run here may run under another of the flags, so only one that is nowhere in XLA is an error.
std::vector<std::string> check_passes(const runner::Variant& benchmark, const std::vector<std::string>& flags) {
  std::vector<std::string> disabling = flags;
  std::erase_if(disabling, [](const std::string& flag) { return pass_disabled_by(flag).empty(); });
  if (disabling.empty()) return {};
  const std::vector<std::string> known = try_once(benchmark).passes;
  std::erase_if(disabling,
                [&](const std::string& flag) { return std::ranges::count(known, pass_disabled_by(flag)) > 0; });
  if (disabling.empty()) return {};
  runner::Variant with_others = benchmark;
  with_others.jobs[0].settings.override_with({.xla_flags = disabling});
  const std::vector<std::string> notes = try_once(std::move(with_others)).notes;
  std::vector<std::string_view> idle;
  for (const std::string& flag : disabling) {
    const std::string_view pass = idle.emplace_back(pass_disabled_by(flag));
    if (std::ranges::count(notes, workloads::unknown_pass_note(kDisabling.substr(0, kDisabling.size() - 1), pass)) == 0)
      continue;
    const std::string nearest = did_you_mean(pass, {known.begin(), known.end()});
    throw Error(wg::format("this XLA has no pass called '{}'", pass),
                !nearest.empty() ? nearest
                : known.empty()  ? "Leave it out."
                                 : "For this module it runs: " + join(known, ", "));
  }
  if (known.empty()) return {};
  return {"without the flags, XLA runs no pass of these names for this module: " + join(idle, ", ")};
}

}  // namespace wg::bisect
