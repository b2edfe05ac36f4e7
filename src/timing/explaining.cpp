#include "timing/explaining.hpp"

#include <algorithm>
#include <future>

#include "base/clock.hpp"
#include "base/demangle.hpp"
#include "base/format.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "explain/code_store.hpp"
#include "explain/metrics.hpp"
#include "explain/row.hpp"
#include "timing/replay.hpp"
#include "trace/collectives.hpp"

namespace wg::timing {
namespace {

// The launches of one kernel in one shape and of about one length, and one of them that stands for all.
struct Observed {
  const SeenLaunch* launch = nullptr;
  explain::Observation observation;
  explain::Launches alike;
  // Samples tell only a kernel's name, so they go to launches that take most of its time, or to none.
  bool owns_samples = false;
};

constexpr double kMostOfAKernel = 0.8;

double duration_of(const SeenLaunch* seen) {
  return static_cast<double>(std::max<int64_t>(1, seen->record.end_ns - seen->record.start_ns));
}

double summed(std::span<const SeenLaunch* const> launches) {
  double total_ns = 0;
  for (const SeenLaunch* seen : launches) total_ns += duration_of(seen);
  return total_ns;
}

// The timing gives the time of a kernel's name. The watched execution only tells how its launches share that.
std::vector<Observed> observed_of(const std::vector<SeenLaunch>& seen, const KernelSummary& timed, double whole_ns) {
  std::vector<const SeenLaunch*> all;
  std::map<std::array<std::array<int32_t, 3>, 2>, std::vector<const SeenLaunch*>> by_shape;
  for (const SeenLaunch& launch : seen) {
    if (demangle(launch.record.name) != timed.name) continue;
    all.push_back(&launch);
    by_shape[{launch.record.shape->grid, launch.record.shape->block}].push_back(&launch);
  }
  std::vector<std::span<const SeenLaunch* const>> alike;
  for (auto& [shape, launches] : by_shape) {
    std::ranges::sort(launches, {}, duration_of);
    // A persistent kernel has one shape for every size of problem.
    constexpr double kAlike = 1.5;
    for (std::span left(launches); !left.empty(); left = left.subspan(alike.back().size()))
      alike.emplace_back(left.begin(), std::ranges::upper_bound(left, kAlike * duration_of(left[0]), {}, duration_of));
  }
  std::vector<Observed> groups;
  for (const std::span<const SeenLaunch* const> launches : alike) {
    const double scale = timed.total_ns / summed(all);
    const SeenLaunch* usual = launches[launches.size() / 2];
    const measure::LaunchShape& shape = *usual->record.shape;
    groups.push_back({usual,
                      {.symbol = std::string(usual->record.name),
                       .time_ns = scale * duration_of(usual),
                       .is_cold = usual == seen.data(),
                       .grid = {shape.grid.begin(), shape.grid.end()},
                       .block = {shape.block.begin(), shape.block.end()},
                       .registers = shape.registers,
                       .shared_bytes = shape.shared_bytes,
                       .parameters = usual->parameters},
                      {std::ssize(launches), scale * summed(launches)},
                      summed(launches) >= kMostOfAKernel * summed(all)});
  }
  std::ranges::stable_sort(groups, std::greater(), [](const Observed& group) { return group.alike.total_ns; });
  constexpr size_t kMostShapes = 3;
  while (groups.size() > kMostShapes ||
         (groups.size() > 1 && groups.back().alike.total_ns < explain::kLeastKernelShare * whole_ns))
    groups.pop_back();
  return groups;
}

// Asking for one is most of the set-up, and so is a refusal.
const device::CounterPlan& counter_plan(const device::CuptiClient& cupti, const device::Gpu& gpu) {
  static std::map<std::string, device::CounterPlan> plans;
  if (environment("WARPGAUGE_NO_COUNTERS")) throw Error("WARPGAUGE_NO_COUNTERS is set");
  const auto found = plans.find(gpu.card().uuid);
  if (found != plans.end()) return found->second;
  return plans.emplace(gpu.card().uuid, plan_counters(cupti, gpu.context(), explain::metric_names())).first->second;
}

std::string as_note(std::string_view consequence, const Error& error) {
  std::string_view remedy = error.remedy();
  if (remedy.ends_with('.')) remedy.remove_suffix(1);
  return wg::format("{}, because {}{}{}", consequence, error.what(), remedy.empty() ? "" : ". ", remedy);
}

class RowExplainer {
 public:
  RowExplainer(const device::Gpu& gpu, device::ActivityRecorder& recorder, const Work& work, Benchmark& row)
      : gpu_(gpu),
        cupti_(recorder.cupti()),
        row_(row),
        is_cold_(row.experiment->cache == Cache::kCold),
        replay_(gpu, recorder, work, is_cold_) {}

  void run(const std::function<void()>& between_steps) {
    choose_launches();
    if (observed_.empty()) return;
    explain::CodeStore store;
    std::vector<std::future<std::optional<sass::Kernel>>> code;
    code.reserve(observed_.size());
    for (const Observed& group : observed_)
      code.push_back(store.disassemble(group.launch->cubin, group.observation.symbol));
    between_steps();
    read_counters(between_steps);

    std::vector<explain::ExplainedLaunch> explained;
    for (size_t i = 0; i < observed_.size(); ++i) {
      std::optional<sass::Kernel> kernel;
      try {
        kernel = code[i].get();
      } catch (const Error& error) {
        note(as_note("the machine code was not read", error));
      }
      const auto& [launch, observation, alike, owns_samples] = observed_[i];
      store.keep_if_asked(row_.name, gpu_.card(), observation, launch->cubin);
      explained.push_back(explain::explain_launch(observation, kernel ? &*kernel : nullptr, gpu_.card(), alike));
      between_steps();
    }
    explain::add_to_row(std::move(explained), gpu_.card(), row_);
  }

 private:
  void note(std::string text) {
    std::vector<std::string>& notes = row_.explanation->notes;
    if (std::ranges::count(notes, text) == 0) notes.push_back(std::move(text));
  }

  void choose_launches() {
    const std::vector<const KernelSummary*> kernels = explain::kernels_that_matter(row_);
    if (kernels.empty()) return note("it launches no kernel that takes a noticeable part of its time");
    std::set<std::string> names;
    for (const KernelSummary* kernel : kernels) names.insert(kernel->name);
    seen_ = replay_.watch(names);
    for (const KernelSummary* kernel : kernels) {
      std::vector<Observed> shapes = observed_of(seen_, *kernel, row_.time->median_ns);
      if (shapes.size() == 1) shapes[0].observation.declared_roof_share = explain::declared_roof_share(*kernel, row_);
      if (shapes.empty()) note(wg::format("{} did not run again", shorten(kernel->name, 80)));
      observed_.insert(observed_.end(), shapes.begin(), shapes.end());
    }
    for (Observed& group : observed_) {
      group.observation.clock_mhz = row_.time->clock_mhz.value_or(gpu_.card().max_clock_mhz);
      group.observation.is_cold &= is_cold_;
      if (!cupti_.can_watch()) {
        note(
            "launches could not be watched, because another profiler has run in this process and still holds CUPTI's "
            "callbacks");
      } else if (!group.launch->turn) {
        note(
            "a CUDA graph hides the code of its kernels, and the counters of all but an only one. Explain the function "
            "without the graph; for JAX, set XLA_FLAGS=--xla_gpu_enable_command_buffer=");
      } else if (!group.launch->cubin) {
        note("the machine code was not read, because CUPTI did not hand it over");
      }
    }
  }

  void read_counters(const std::function<void()>& between_steps) {
    std::vector<const SeenLaunch*> launches;
    double shortest_ns = row_.time->median_ns;
    for (const Observed& group : observed_) {
      launches.push_back(group.launch);
      shortest_ns = std::min(shortest_ns, group.alike.total_ns);
    }
    if (!replay_.is_one_kernel() &&
        std::ranges::none_of(launches, [](const SeenLaunch* seen) { return seen->turn.has_value(); }))
      return;
    try {
      const int64_t start_ns = now_ns();
      const device::CounterPlan& plan = counter_plan(cupti_, gpu_);
      *row_.explanation->setup_ns += static_cast<double>(now_ns() - start_ns);
      // After the range profiler, sampling sees nothing.
      read_samples(shortest_ns);
      between_steps();
      std::vector<std::map<std::string, double>> counters = replay_.count(plan, launches);
      for (size_t i = 0; i < observed_.size(); ++i) {
        explain::Observation& observation = observed_[i].observation;
        observation.counters = std::move(counters[i]);
        if (observation.counters.empty() || explain::count_of(explain::Count::kInstructions, observation) > 0) continue;
        observation.counters.clear();
        note("the counters of a kernel were empty, and are left out");
      }
    } catch (const Error& error) {
      note(as_note("the explanation is without counters", error));
    }
  }

  void read_samples(double shortest_ns) {
    try {
      device::PcSamples samples = replay_.sample(row_.time->median_ns, shortest_ns);
      if (samples.empty())
        note("no lines were sampled, because CUPTI named no kernel, as happens after a CUDA graph or another profiler");
      for (Observed& group : observed_) {
        if (!group.owns_samples) continue;
        for (const auto& [offset, states] : samples[group.observation.symbol])
          group.observation.samples.push_back({offset, states});
      }
    } catch (const Error& error) {
      note(wg::format("no lines were sampled, because {}", error.what()));
    }
  }

  const device::Gpu& gpu_;
  device::CuptiClient& cupti_;
  Benchmark& row_;
  bool is_cold_;
  Replay replay_;
  std::vector<SeenLaunch> seen_;
  std::vector<Observed> observed_;
};

}  // namespace

void leave_unexplained(Benchmark& row, std::string_view reason) {
  row.explanation = Explanation{.notes = {wg::format("nothing was explained, because {}", reason)}};
}

void explain_row(Session& session, const device::Gpu& gpu, const Work& work, Benchmark& row,
                 const std::function<void()>& between_steps) {
  if (!row.measured()) return;
  // Replayed by one rank alone, it would wait for the others for ever.
  if (std::ranges::any_of(row.kernels,
                          [](const KernelSummary& kernel) { return trace::is_communication_kernel(kernel.name); }))
    return leave_unexplained(row, "it holds a collective, which is never run again. Explain its other kernels alone");
  if (row.time->devices.size() > 1) return leave_unexplained(row, "it runs on several GPUs. Explain the work of one");
  const int64_t start_ns = now_ns();
  gpu.make_current();
  device::ActivityRecorder* const recorder = session.recorder(gpu);
  if (recorder == nullptr) return leave_unexplained(row, session.why_no_recorder()->what());
  row.explanation = Explanation{.setup_ns = now_ns() - start_ns};
  try {
    RowExplainer(gpu, *recorder, work, row).run(between_steps ? between_steps : [] {});
  } catch (const WorkFailed& failure) {
    row.explanation.reset();
    std::rethrow_exception(failure.cause);
  } catch (const Error& error) {
    leave_unexplained(row, error.what());
  }
  row.explanation->elapsed_ns = now_ns() - start_ns;
  // They are no part of the next row's launches.
  recorder->take();
}

}  // namespace wg::timing
