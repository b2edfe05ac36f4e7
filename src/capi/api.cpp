// The functions of include/warpgauge/warpgauge.h. No exception leaves them.
#include <cmath>
#include <mutex>
#include <set>
#include <span>

#include "base/clock.hpp"
#include "base/format.hpp"
#include "base/hash.hpp"
#include "capi/request.hpp"
#include "device/cuda/contexts.hpp"
#include "device/cuda/cuda.hpp"
#include "device/machine_facts.hpp"
#include "measure/ranking.hpp"
#include "model/limit_sentence.hpp"
#include "model/result_json.hpp"
#include "model/version.hpp"
#include "record/own_trace.hpp"
#include "report/run_text.hpp"
#include "timing/callback.hpp"
#include "timing/callback_probe.hpp"

// NOLINTBEGIN(readability-identifier-naming)
struct warpgauge_result {
  wg::Benchmark row;
  // Of the libraries that took part.
  std::map<std::string, std::string> versions;
  std::string started_at;
  std::optional<std::string> limit_text;
  // Made on first use: describing the machine starts a child process, which an autotuner should not pay for.
  mutable std::mutex mutex;
  mutable std::string text;
  mutable std::string json;
};

struct warpgauge_trace : wg::record::OwnTrace {
  using OwnTrace::OwnTrace;
};
// NOLINTEND(readability-identifier-naming)

namespace wg::capi {
namespace {

constexpr size_t kTextWidth = 120;

// A plain array, so that reporting a lack of memory needs none.
thread_local char last_error[4096];
thread_local bool is_measuring = false;

warpgauge_status fail(warpgauge_status status, const char* message, const char* remedy = "") {
  std::snprintf(last_error, sizeof last_error, "%s%s%s", message, *remedy != 0 ? "\n" : "", remedy);
  return status;
}

warpgauge_status guarded(const auto& work) noexcept {
  try {
    work();
    return WARPGAUGE_OK;
  } catch (const Failure& failure) {
    return fail(failure.status(), failure.what(), failure.remedy().c_str());
  } catch (const timing::NoWork& error) {
    return fail(WARPGAUGE_NO_WORK, error.what(), error.remedy().c_str());
  } catch (const Error& error) {
    return fail(WARPGAUGE_ERROR, error.what(), error.remedy().c_str());
  } catch (const std::exception& exception) {
    return fail(WARPGAUGE_ERROR, exception.what());
  } catch (...) {
    return fail(WARPGAUGE_ERROR, "a callback threw an exception");
  }
}

// Two measurements at once would see each other's work.
class MeasuringLock {
 public:
  MeasuringLock() {
    require(!is_measuring, "a function that is being measured started a measurement of its own");
    static std::mutex mutex;
    lock_ = std::unique_lock(mutex);
    is_measuring = true;
  }
  MeasuringLock(const MeasuringLock&) = delete;
  MeasuringLock& operator=(const MeasuringLock&) = delete;
  ~MeasuringLock() { is_measuring = false; }

 private:
  std::unique_lock<std::mutex> lock_;
};

Failure no_gpu(const Error& reason) {
  return {WARPGAUGE_NO_GPU, wg::format("there is no GPU to use: {}", reason.what()),
          "Run 'warpgauge doctor' to see what is missing."};
}

// What it takes to call a Python function that does nothing.
constexpr double kCallNs = 500;

// The candidates of one call, and where they run.
class Batch {
 public:
  explicit Batch(std::vector<Request> requests) : requests_(std::move(requests)) {
    const Request& first = requests_.front();
    const std::optional<Error> missing = first.device == DeviceKind::kCpu ? std::nullopt : device::why_no_gpu();
    if (missing && first.device) throw no_gpu(*missing);
    is_on_cpu_ = missing || first.device == DeviceKind::kCpu;
    require(is_on_cpu_ || !device::is_being_captured(first.stream), "the stream is being captured into a CUDA graph",
            "Measure before the capture, or measure the launch of the finished graph.");
    // The options' mode and cache have values even where the caller gave none, and do not apply to a CPU.
    session_.emplace(
        is_on_cpu_ ? timing::Options{.limits = first.options.limits, .explain = first.options.explain} : first.options,
        device::CuptiOptions{.is_guest = true});
    for (const Request& request : requests_) {
      candidates_.push_back(
          {.row = Benchmark{.name = request.name, .workload = Workload{.kind = "callback"}, .cost = request.cost},
           .work = request.work,
           .math = request.math,
           .first_execution_ns = request.first_call_ns});
      if (missing)
        candidates_.back().row.notes.push_back(wg::format("this is wall time on the CPU, because {}", missing->what()));
    }
  }

  void measure() {
    if (is_on_cpu_) return void(session_->time_on_cpu(candidates_, kCallNs));
    timing::time_callbacks(*session_, requests_.front().stream, candidates_);
    for (size_t i = 0; i < requests_.size(); ++i) {
      if (const auto cause = requests_[i].inspect ? requests_[i].inspect() : std::nullopt)
        candidates_[i].row.trust->add(*cause);
    }
  }

  void rank() {
    std::vector<Benchmark> rows;
    for (timing::Candidate& candidate : candidates_) {
      rows.emplace_back(std::move(candidate.row)).rank =
          Rank{.group = requests_[0].name,
               .batch = content_hash(std::to_string(start_ns_) + started_at_),
               .baseline = requests_[0].name};
    }
    measure::rank_candidates(rows);
    for (size_t i = 0; i < rows.size(); ++i) candidates_[i].row = std::move(rows[i]);
  }

  size_t race(std::optional<Metric> metric) {
    if (is_on_cpu_) return session_->race_on_cpu(candidates_, kCallNs);
    for (const Request& request : requests_) {
      require(!request.work.finish, "a race cannot time work that needs a finish callback",
              "Use warpgauge_measure_variants(), with the option race.");
    }
    return timing::race_callbacks(*session_, requests_.front().stream, candidates_, metric);
  }

  // All of them, or none.
  void hand_over(warpgauge_result** results) {
    std::vector<std::unique_ptr<warpgauge_result>> made;
    for (timing::Candidate& candidate : candidates_) {
      warpgauge_result& result = *made.emplace_back(std::make_unique<warpgauge_result>());
      result.row = std::move(candidate.row);
      result.row.elapsed_ns = static_cast<double>(now_ns() - start_ns_) / static_cast<double>(candidates_.size());
      result.versions = session_->versions();
      result.started_at = started_at_;
      result.limit_text = limit_sentence(result.row);
    }
    for (size_t i = 0; i < made.size(); ++i) results[i] = made[i].release();
  }

 private:
  MeasuringLock lock_;
  int64_t start_ns_ = now_ns();
  std::string started_at_ = format_utc(epoch_ns());
  std::vector<Request> requests_;
  bool is_on_cpu_ = false;
  std::optional<timing::Session> session_;
  std::vector<timing::Candidate> candidates_;
};

std::vector<Request> read_variants(const warpgauge_variant* variants, size_t count, warpgauge_stream stream,
                                   warpgauge_result** results) {
  require(variants != nullptr && count > 0, "there is no variant");
  require(results != nullptr, "the place for the results is null");
  std::fill_n(results, count, nullptr);
  std::vector<Request> requests;
  for (const warpgauge_variant& variant : std::span(variants, count)) {
    Request& request = requests.emplace_back(read_request(variant.launch, variant.user, stream, variant.options));
    const bool is_named = variant.options != nullptr && variant.options->name != nullptr && *variant.options->name != 0;
    if (!is_named) request.name = wg::format("variant{}", requests.size() - 1);
  }
  return requests;
}

Results gathered(std::span<const warpgauge_result* const> parts) {
  Results results;
  std::set<std::string_view> names;
  for (const warpgauge_result* part : parts) {
    require(part != nullptr, "a result to save is null");
    require(names.insert(part->row.name).second, wg::format("two results are named '{}'", part->row.name),
            "Give each a name of its own in its options.");
    results.benchmarks.push_back(part->row);
  }
  results.started_at = parts.front()->started_at;
  results.machine = device::describe_machine();
  for (const warpgauge_result* part : parts)
    results.machine.versions.insert(part->versions.begin(), part->versions.end());
  return results;
}

const char* kept(const warpgauge_result& result, std::string& slot, const auto& make) {
  const warpgauge_status status = guarded([&] {
    const std::scoped_lock lock(result.mutex);
    if (slot.empty()) slot = make();
  });
  return status == WARPGAUGE_OK ? slot.c_str() : nullptr;
}

const KernelSummary* kernel_at(const warpgauge_result* result, size_t index) {
  return index < result->row.kernels.size() ? &result->row.kernels[index] : nullptr;
}

}  // namespace
}  // namespace wg::capi

using wg::capi::guarded;
using wg::capi::kernel_at;
using wg::capi::require;

const char* warpgauge_version(void) { return wg::version().data(); }
const char* warpgauge_last_error(void) { return wg::capi::last_error; }

warpgauge_status warpgauge_measure(warpgauge_callback launch, void* user, warpgauge_stream stream,
                                   const warpgauge_options* options, warpgauge_result** result) {
  return guarded([&] {
    require(result != nullptr, "the place for the result is null");
    *result = nullptr;
    wg::capi::Batch batch({wg::capi::read_request(launch, user, stream, options)});
    batch.measure();
    batch.hand_over(result);
  });
}

warpgauge_status warpgauge_measure_variants(const warpgauge_variant* variants, size_t count, warpgauge_stream stream,
                                            warpgauge_result** results) {
  return guarded([&] {
    wg::capi::Batch batch(wg::capi::read_variants(variants, count, stream, results));
    batch.measure();
    batch.rank();
    batch.hand_over(results);
  });
}

warpgauge_status warpgauge_race(const warpgauge_variant* variants, size_t count, warpgauge_stream stream,
                                int64_t metric, warpgauge_result** results, size_t* winner) {
  return guarded([&] {
    wg::capi::Batch batch(wg::capi::read_variants(variants, count, stream, results));
    require(winner != nullptr, "the place for the winner is null");
    require(metric >= WARPGAUGE_METRIC_AUTO && metric <= WARPGAUGE_METRIC_LOOP, wg::format("{} is no metric", metric));
    *winner = batch.race(metric == WARPGAUGE_METRIC_AUTO
                             ? std::nullopt
                             : std::optional(static_cast<wg::Metric>(metric - WARPGAUGE_METRIC_BUSY)));
    batch.hand_over(results);
  });
}

warpgauge_status warpgauge_first_call(warpgauge_callback launch, void* user, warpgauge_stream stream, double* busy_ns) {
  return guarded([&] {
    require(launch != nullptr, "the launch callback is null");
    require(busy_ns != nullptr, "the place for the time is null");
    *busy_ns = 0;
    const std::function<void()> call = wg::capi::checked_call("launch", launch, stream, user);
    // Waiting for a stream would spoil its capture, which warpgauge_measure() refuses by name.
    if (wg::device::why_no_gpu() || wg::device::is_being_captured(stream)) return call();
    *busy_ns = wg::timing::time_first_call(call, stream);
  });
}

void warpgauge_result_free(warpgauge_result* result) { delete result; }

double warpgauge_result_median_ns(const warpgauge_result* result) { return result->row.time->median_ns; }
double warpgauge_result_ci_low_ns(const warpgauge_result* result) { return result->row.time->ci_low_ns; }
double warpgauge_result_ci_high_ns(const warpgauge_result* result) { return result->row.time->ci_high_ns; }
int64_t warpgauge_result_place(const warpgauge_result* result) {
  return result->row.rank ? result->row.rank->place : 0;
}
double warpgauge_result_span_ns(const warpgauge_result* result) { return result->row.time->span_ns.value_or(NAN); }
double warpgauge_result_loop_ns(const warpgauge_result* result) { return result->row.time->loop_ns.value_or(NAN); }
double warpgauge_result_write_back_ns(const warpgauge_result* result) {
  return result->row.time->write_back_ns.value_or(NAN);
}

const char* warpgauge_result_limited_by(const warpgauge_result* result) {
  const auto& limit = result->row.time->limited_by;
  return limit ? limit->word().c_str() : nullptr;
}

const char* warpgauge_result_limit_text(const warpgauge_result* result) {
  return result->limit_text ? result->limit_text->c_str() : nullptr;
}

size_t warpgauge_result_sample_count(const warpgauge_result* result) { return result->row.time->samples_ns.size(); }
const double* warpgauge_result_samples_ns(const warpgauge_result* result) {
  return result->row.time->samples_ns.data();
}

warpgauge_verdict warpgauge_result_verdict(const warpgauge_result* result) {
  const wg::Verdict verdict = result->row.trust->verdict;
  if (verdict == wg::Verdict::kTrusted) return WARPGAUGE_TRUSTED;
  return verdict == wg::Verdict::kDoubtful ? WARPGAUGE_DOUBTFUL : WARPGAUGE_UNTRUSTED;
}

size_t warpgauge_result_kernel_count(const warpgauge_result* result) { return result->row.kernels.size(); }

const char* warpgauge_result_kernel_name(const warpgauge_result* result, size_t index) {
  const wg::KernelSummary* kernel = kernel_at(result, index);
  return kernel != nullptr ? kernel->name.c_str() : nullptr;
}

int64_t warpgauge_result_kernel_launches(const warpgauge_result* result, size_t index) {
  const wg::KernelSummary* kernel = kernel_at(result, index);
  return kernel != nullptr ? kernel->count : 0;
}

double warpgauge_result_kernel_total_ns(const warpgauge_result* result, size_t index) {
  const wg::KernelSummary* kernel = kernel_at(result, index);
  return kernel != nullptr ? kernel->total_ns : 0;
}

const char* warpgauge_result_text(const warpgauge_result* result) {
  return wg::capi::kept(*result, result->text, [&] {
    return wg::report::run_text({.benchmarks = {result->row}}, {.width = wg::capi::kTextWidth});
  });
}

const char* warpgauge_result_json(const warpgauge_result* result) {
  return wg::capi::kept(*result, result->json, [&] { return wg::results_text(wg::capi::gathered({&result, 1})); });
}

warpgauge_status warpgauge_save(const warpgauge_result* const* results, size_t count, const char* path) {
  return guarded([&] {
    require(results != nullptr && count > 0, "there is no result to save");
    require(path != nullptr && *path != 0, "there is no path to save to");
    const wg::Path given = path;
    wg::write_file(given.extension() == ".json" ? given : given / wg::kResultsFileName,
                   wg::results_text(wg::capi::gathered({results, count})));
  });
}

warpgauge_status warpgauge_trace_start(const char* path, warpgauge_trace** trace) {
  return guarded([&] {
    require(trace != nullptr, "the place for the trace is null");
    *trace = nullptr;
    require(path != nullptr && *path != 0, "there is no path to write the trace to");
    if (const auto missing = wg::device::why_no_gpu()) throw wg::capi::no_gpu(*missing);
    *trace = new warpgauge_trace(path);
  });
}

warpgauge_status warpgauge_trace_stop(warpgauge_trace* trace) {
  return guarded([&] {
    require(trace != nullptr, "the trace is null");
    std::unique_ptr<warpgauge_trace>(trace)->finish();
  });
}
