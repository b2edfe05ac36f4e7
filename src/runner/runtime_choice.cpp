#include "runner/runtime_choice.hpp"

#include "base/format.hpp"
#include "base/text.hpp"
#include "device/discovery/jax_search.hpp"
#include "device/discovery/plugin_search.hpp"

namespace wg::runner {
namespace {

using suite::Runtime;

Runtime runtime_asked_for(const suite::HloOptions& options) {
  if (!options.imports || options.imports->empty()) return options.runtime.value_or(Runtime::kAuto);
  if (options.runtime != Runtime::kPlugin) return Runtime::kJax;
  throw Error("a Python module is to be imported, but a plugin runs without Python", "Make the runtime 'jax'.");
}

// The error of a worker that ended while its runtime was on trial; null for any other, and for a lack of memory or
// time, which another runtime would not cure.
std::string* refusal_in(worker::WorkerReport& report) {
  if (!report.on_trial || report.timed_out || report.called_off) return nullptr;
  std::optional<std::string>& error = report.rows.empty() ? report.error : report.rows.begin()->second.error;
  return error && !contains(to_lower(*error), "out of memory") ? &*error : nullptr;
}

}  // namespace

Runtime require_runtime(const suite::Job& job, worker::Target& target) {
  const Runtime asked = runtime_asked_for(job.settings.hlo);
  if (asked != Runtime::kJax) {
    if (target.plugin.empty()) target.plugin = device::find_plugin(target.device).value_or(Path());
    if (!target.plugin.empty()) return Runtime::kPlugin;
    if (asked == Runtime::kPlugin || !device::find_jax(target.device)) throw device::missing_plugin(target.device);
  } else if (target.plugin_was_given) {
    throw Error("jaxlib runs modules with JAX's own XLA, and not with the plugin that was given",
                "Leave out --plugin and unset WARPGAUGE_PLUGIN, or make the runtime 'plugin'.");
  } else if (!device::find_jax(target.device)) {
    throw Error(
        wg::format("no Python with JAX for the {} was found", target.device == DeviceKind::kGpu ? "GPU" : "CPU"),
        wg::format("Run '{}', or name a Python that has it in WARPGAUGE_PYTHON.",
                   device::command_to_install_jax(target.device)));
  }
  return Runtime::kJax;
}

RuntimeChoice::RuntimeChoice(const suite::Job& job, worker::Target target)
    : target_(std::move(target)),
      runtime_(require_runtime(job, target_)),
      may_change_(runtime_asked_for(job.settings.hlo) == Runtime::kAuto && !target_.plugin_was_given) {
  if (may_change_ && runtime_ == Runtime::kJax) reason_ = "no plugin is installed";
}

worker::WorkerReport RuntimeChoice::run_through_jax(worker::Request request,
                                                    const worker::WorkerOptions& options) const {
  const device::Jax& jax = *device::find_jax(target_.device);
  request.python = jax.interpreter;
  request.plugin = jax.plugin;
  worker::WorkerReport report = worker::run_in_worker(request, options);
  report.versions["jaxlib"] = jax.version;
  if (reason_.empty()) return report;
  for (auto& [name, row] : report.rows)
    row.notes.insert(row.notes.begin(), wg::format("ran through jaxlib {}, because {}", jax.version, reason_));
  return report;
}

worker::WorkerReport RuntimeChoice::operator()(const worker::Request& request, const worker::WorkerOptions& options) {
  if (runtime_ == Runtime::kJax) return run_through_jax(request, options);
  worker::WorkerReport report = worker::run_in_worker(request, options);
  if (report.called_off) return report;
  // Only before the first process has run: a row never pools two runtimes.
  std::string* refusal = std::exchange(may_change_, false) ? refusal_in(report) : nullptr;
  if (refusal == nullptr) return report;
  const std::optional<device::Jax>& jax = device::find_jax(target_.device);
  if (!jax) {
    *refusal += wg::format("\nIf it is from a newer JAX or uses JAX's own kernels, jaxlib can run it: {}",
                           device::command_to_install_jax(target_.device));
    return report;
  }
  constexpr size_t kLongestReason = 200;
  // XLA's further sentences ask for a bug report.
  const std::string_view first_line = split(*refusal, '\n').front();
  reason_ = "the plugin cannot: " + shorten(first_line.substr(0, first_line.find(". ")), kLongestReason);
  runtime_ = Runtime::kJax;
  worker::WorkerReport second = run_through_jax(request, options);
  const std::string* second_refusal = refusal_in(second);
  if (second_refusal == nullptr) return second;
  // That row has failed, and the job's other variants may well suit the plugin.
  runtime_ = Runtime::kPlugin;
  may_change_ = true;
  if (*second_refusal != *refusal) *refusal += wg::format("\nThrough jaxlib {}: {}", jax->version, *second_refusal);
  return report;
}

}  // namespace wg::runner
