#include "analysis/steps/find_steps.hpp"

#include <map>
#include <set>

#include "analysis/steps/repetition.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace wg::analysis {
namespace {

constexpr std::string_view kProfilerMark = "ProfilerStep#";

// A step on the host.
struct StepMark {
  int64_t number;
  int64_t start_ns;
  int64_t end_ns;
};

// "trainstep" of "Train_Step 17".
std::string letters_of(std::string_view name) {
  std::string letters;
  std::ranges::copy_if(name, std::back_inserter(letters), is_letter);
  return to_lower(letters);
}

// What the ranges of one loop's steps have in common, or nothing for another name.
std::string step_key(std::string_view name) {
  // SGLang and vLLM add what the batch holds.
  if (name.starts_with("step[")) return "step[";
  if (name.starts_with("execute_") && contains(name, "context_") && contains(name, "generation_")) return "execute_";
  const std::string all = letters_of(name);
  std::string_view letters = all;
  for (const std::string_view prefix : {"training", "train", "global", "decode"}) {
    if (letters.starts_with(prefix)) letters.remove_prefix(prefix.size());
  }
  return letters == "step" || letters == "iteration" || letters == "iter" || letters == "batch" ? all : "";
}

class StepFinder {
 public:
  StepFinder(const Timeline& timeline, const DeviceTimeline& device, const WorkKinds& kinds)
      : timeline_(timeline), device_(device), kinds_(kinds), process_(launching_process(timeline, device)) {}

  StepPlan find() const {
    for (const auto way :
         {&StepFinder::by_profiler, &StepFinder::by_range, &StepFinder::by_optimizer, &StepFinder::by_pattern}) {
      StepPlan plan = (this->*way)();
      if (plan.steps.empty()) continue;
      set_start_up_aside(plan.steps);
      return plan;
    }
    return {};
  }

 private:
  bool is_kernel(const Activity& activity) const {
    const ActivityKind kind = timeline_.operation_of(activity).kind;
    return kind == ActivityKind::kKernel || kind == ActivityKind::kGraph;
  }

  // The ranges of this device's process under each key, without those inside another. An empty key passes a name over.
  template <typename Key>
  std::map<std::string, std::vector<const HostRange*>> ranges_by(const Key& key_of) const {
    std::map<std::string, std::vector<const HostRange*>> found;
    std::vector<std::vector<const HostRange*>*> lists(timeline_.strings.size());
    std::vector<bool> seen(timeline_.strings.size());
    for (const HostRange& range : timeline_.ranges) {
      if (process_ && range.process != 0 && range.process != *process_) continue;
      if (!seen[range.name]) {
        const std::string key = key_of(timeline_.strings[range.name]);
        lists[range.name] = key.empty() ? nullptr : &found[key];
        seen[range.name] = true;
      }
      std::vector<const HostRange*>* list = lists[range.name];
      if (list != nullptr && (list->empty() || range.start_ns + range.duration_ns / 2 >= list->back()->end_ns()))
        list->push_back(&range);
    }
    return found;
  }

  // Where the device passes from the work launched before each time to that launched after. Also counts the kernels
  // up to there. Times must not go back.
  std::vector<std::pair<int64_t, int64_t>> borders_at(const std::vector<int64_t>& times_ns) const {
    std::vector<std::pair<int64_t, int64_t>> borders;
    const bool has_launches = std::ranges::any_of(device_.activities, &Activity::has_launch);
    const Activity* next = device_.activities.begin();
    int64_t free_at_ns = INT64_MIN;
    int64_t kernels = 0;
    for (const int64_t time_ns : times_ns) {
      // Copies run ahead on streams of their own, so only a kernel tells that the next step has begun.
      int64_t first_copy_ns = INT64_MAX;
      for (; next != device_.activities.end(); ++next) {
        const bool is_later = (has_launches ? next->launch_ns : next->start_ns) >= time_ns;
        if (is_later && is_kernel(*next)) break;
        if (is_later) {
          first_copy_ns = std::min(first_copy_ns, next->start_ns);
        } else {
          free_at_ns = std::max(free_at_ns, next->end_ns());
          kernels += is_kernel(*next) ? 1 : 0;
        }
      }
      const int64_t first_kernel_ns = next != device_.activities.end() ? next->start_ns : INT64_MAX;
      // The two clocks can be off by a few microseconds.
      const int64_t border_ns = std::min(std::max(std::min(time_ns, first_copy_ns), free_at_ns), first_kernel_ns);
      borders.emplace_back(borders.empty() ? border_ns : std::max(border_ns, borders.back().first), kernels);
    }
    return borders;
  }

  // Marks with far fewer kernels than the rest are dropped at the end, where the profiler stopped inside one.
  std::vector<StepWindow> windows_of(const std::vector<StepMark>& marks) const {
    std::vector<int64_t> times_ns;
    for (const StepMark& mark : marks) {
      times_ns.push_back(std::max(mark.start_ns, times_ns.empty() ? INT64_MIN : times_ns.back()));
      times_ns.push_back(std::max(mark.end_ns, times_ns.back()));
    }
    const auto borders = borders_at(times_ns);
    std::vector<StepWindow> windows;
    std::vector<int64_t> kernels;
    for (size_t i = 0; i < marks.size(); ++i) {
      const int64_t count = borders[2 * i + 1].second - borders[2 * i].second;
      if (count == 0 || borders[2 * i + 1].first == borders[2 * i].first) continue;
      windows.push_back({marks[i].number, borders[2 * i].first, borders[2 * i + 1].first});
      kernels.push_back(count);
    }
    if (windows.size() > 1 && 2 * kernels.back() < *std::min_element(kernels.begin(), kernels.end() - 1))
      windows.pop_back();
    return windows;
  }

  StepPlan by_profiler() const {
    auto found = ranges_by([](std::string_view name) { return name.starts_with(kProfilerMark) ? "step" : ""; });
    std::vector<StepMark> marks;
    for (const HostRange* range : found["step"]) {
      const std::string_view number = std::string_view(timeline_.strings[range->name]).substr(kProfilerMark.size());
      marks.push_back({parse_integer(number).value_or(std::ssize(marks) + 1), range->start_ns, range->end_ns()});
    }
    return {StepSource::kProfiler, "A step is one of the profiler's own.", windows_of(marks)};
  }

  // Without the times of launches, a range tells of the device only if the host waited for it.
  bool is_in_step_with(const std::vector<const HostRange*>& ranges) const {
    if (std::ranges::any_of(device_.activities, &Activity::has_launch)) return true;
    const auto finds_it_busy = [&](const HostRange* range) {
      const Activity* after = std::ranges::upper_bound(device_.activities, range->start_ns, {}, &Activity::start_ns);
      return after != device_.activities.begin() && (after - 1)->end_ns() > range->start_ns;
    };
    return 5 * std::ranges::count_if(ranges, finds_it_busy) <= std::ssize(ranges);
  }

  // A range of such a name may be around something else, such as the making of one batch.
  bool hold_some_work(const std::vector<StepWindow>& windows) const {
    const auto time_of = [&](std::span<const Activity> work) {
      int64_t time_ns = 0;
      for (const Activity& a : work)
        time_ns += is_kernel(a) && timeline_.site_of(a).phase == Phase::kSteady ? a.duration_ns : 0;
      return time_ns;
    };
    int64_t inside_ns = 0;
    for (const StepWindow& window : windows) inside_ns += time_of(activities_in(device_, window));
    return inside_ns >= time_of({device_.activities.begin(), device_.activities.end()}) / 20;
  }

  // A step lasts until the next begins, so that what the loop does outside the range counts.
  StepPlan by_range() const {
    const auto found = ranges_by(step_key);
    const std::vector<const HostRange*>* best = nullptr;
    int64_t most_ns = 0;
    for (const auto& [key, ranges] : found) {
      int64_t total_ns = 0;
      for (const HostRange* range : ranges) total_ns += range->duration_ns;
      if (total_ns > most_ns) std::tie(best, most_ns) = std::pair(&ranges, total_ns);
    }
    if (best == nullptr || !is_in_step_with(*best)) return {};
    std::vector<StepMark> marks;
    for (size_t i = 0; i < best->size(); ++i) {
      const HostRange& range = *(*best)[i];
      marks.push_back(
          {std::ssize(marks) + 1, range.start_ns, i + 1 < best->size() ? (*best)[i + 1]->start_ns : range.end_ns()});
    }
    std::vector<StepWindow> windows = windows_of(marks);
    if (!hold_some_work(windows)) return {};
    // The last lacks what comes between two ranges.
    const int64_t span_ns = best->back()->end_ns() - best->front()->start_ns;
    if (windows.size() > 1 && span_ns - most_ns > span_ns / 50) windows.back().is_steady = false;
    const std::string name = shorten(timeline_.strings[best->front()->name], 60);
    return {StepSource::kRange,
            best->size() > 1 ? wg::format("A step runs from one range '{}' to the next.", name)
                             : wg::format("The step is the range '{}'.", name),
            std::move(windows)};
  }

  StepPlan by_optimizer() const {
    const auto found =
        ranges_by([](std::string_view name) { return std::string(name.starts_with("Optimizer.step#") ? name : ""); });
    // Of several optimizers, the one that is called least often and last ends the step.
    const std::vector<const HostRange*>* best = nullptr;
    const auto order = [](const auto& ranges) { return std::pair(ranges.size(), -ranges.back()->end_ns()); };
    for (const auto& [name, ranges] : found) {
      if (best == nullptr || order(ranges) < order(*best)) best = &ranges;
    }
    if (best == nullptr || best->size() < 2 || !is_in_step_with(*best)) return {};
    std::vector<StepMark> marks;
    for (const HostRange* range : *best) {
      const int64_t start_ns = marks.empty() ? std::min(range->start_ns, first_launch_ns()) : marks.back().end_ns;
      marks.push_back({std::ssize(marks) + 1, start_ns, range->end_ns()});
    }
    std::vector<StepWindow> windows = windows_of(marks);
    if (windows.size() < 2) return {};
    windows[0].is_steady = false;
    return {StepSource::kOptimizer, "A step ends with a call of the optimizer.", std::move(windows)};
  }

  int64_t first_launch_ns() const {
    const Activity& first = device_.activities[0];
    return first.has_launch() ? std::min(first.launch_ns, first.start_ns) : first.start_ns;
  }

  // The steady kernels of the stream that has most. Other streams interleave by chance.
  std::vector<uint32_t> main_kernels() const {
    const auto counts = [&](const Activity& activity) {
      return is_kernel(activity) && timeline_.site_of(activity).phase == Phase::kSteady;
    };
    std::vector<int64_t> launches(timeline_.operations.size());
    for (const Activity& activity : device_.activities) launches[activity.operation] += counts(activity) ? 1 : 0;
    std::map<uint64_t, int64_t> streams;
    for (uint32_t i = 0; i < launches.size(); ++i) streams[timeline_.operations[i].stream_key()] += launches[i];
    const uint64_t stream =
        std::ranges::max_element(streams, {}, [](const auto& entry) { return entry.second; })->first;
    std::vector<uint32_t> kernels;
    kernels.reserve(streams[stream]);
    for (uint32_t i = 0; i < device_.activities.size(); ++i) {
      const Activity& activity = device_.activities[i];
      if (counts(activity) && timeline_.operation_of(activity).stream_key() == stream) kernels.push_back(i);
    }
    return kernels;
  }

  // An attention, or two of alternating kinds, among a few products; and no loss, token or update of the weights.
  bool looks_like_a_layer(std::span<const uint32_t> kernels) const {
    constexpr int64_t kFewestProducts = 4;
    int64_t products = 0;
    int64_t attentions = 0;
    bool is_attending = false;
    for (const uint32_t index : kernels) {
      const Activity& activity = device_.activities[index];
      const std::string& name = timeline_.strings[timeline_.operation_of(activity).name];
      if (kinds_.traits(activity).is_optimizer || has_mark(name, "nll_loss ArgMax argmax")) return false;
      if (kinds_.part(activity) == BudgetPart::kProducts) {
        ++products;
        is_attending = false;
      } else if (kinds_.part(activity) == BudgetPart::kAttention || contains(name, "softmax_warp")) {
        attentions += std::exchange(is_attending, true) ? 0 : 1;
      }
    }
    return (attentions == 1 || attentions == 2) && products >= kFewestProducts;
  }

  // The nodes of a graph share the time of their launch.
  bool are_one_launch(uint32_t first, uint32_t last) const {
    return device_.activities[first].has_launch() &&
           device_.activities[first].launch_ns == device_.activities[last].launch_ns;
  }

  std::string describe_pattern(const Repetition& found, std::span<const uint32_t> kernels) const {
    bool attends = false;
    bool trains = false;
    int64_t picks = 0;
    for (const uint32_t index : kernels) {
      const Activity& activity = device_.activities[index];
      const std::string& name = timeline_.strings[timeline_.operation_of(activity).name];
      attends = attends || kinds_.part(activity) == BudgetPart::kAttention;
      trains = trains || kinds_.traits(activity).is_optimizer;
      picks += has_mark(name, "ArgMax argmax Sampling") ? 1 : 0;
    }
    const std::string text = wg::format("A step is a run of {} {} that repeats", format_count(found.length),
                                        found.length == 1 ? "kernel" : "kernels");
    if (!attends || trains || picks == 0) return text + ".";
    if (picks == 1) return text + ": one token, or one batch of inference.";
    return wg::format("{}: a whole call that generates {} tokens, and not one token.", text, picks);
  }

  StepPlan by_pattern() const {
    const std::vector<uint32_t> kernels = main_kernels();
    std::vector<uint32_t> symbols;
    symbols.reserve(kernels.size());
    for (const uint32_t index : kernels) {
      // Python's frames tell one layer of a model from the next.
      const Activity& activity = device_.activities[index];
      symbols.push_back(timeline_.operation_of(activity).name + 0x9e3779b1 * timeline_.site_of(activity).stack);
    }
    const auto of = [&](Repetition::Round round) {
      return std::span(kernels).subspan(round.begin, round.end - round.begin);
    };
    const std::optional<Repetition> found = find_repetition(symbols, [&](Repetition::Round round) {
      const auto has = [&](const auto& test) {
        return std::ranges::any_of(of(round), [&](uint32_t index) { return test(device_.activities[index]); });
      };
      return has([&](const Activity& a) { return kinds_.traits(a).is_optimizer; }) &&
             has([&](const Activity& a) { return kinds_.part(a) == BudgetPart::kProducts; });
    });
    if (!found) return {};
    // In a single pass over a model it is the layers that repeat, and the model's head follows them.
    const Repetition::Round usual = found->rounds[(found->rounds.size() - 1) / 2];
    const bool is_layer = looks_like_a_layer(of(usual));
    const std::set<uint32_t> known(symbols.begin() + usual.begin, symbols.begin() + usual.end);
    const auto is_known = [&](uint32_t symbol) { return known.contains(symbol); };
    if (is_layer && !std::ranges::all_of(std::span(symbols).subspan(found->rounds[0].end), is_known)) return {};
    const bool is_one_graph = are_one_launch(kernels[found->rounds[0].begin], kernels[found->rounds.back().end - 1]);
    if (is_one_graph && found->length > 1) return {};
    StepPlan plan{StepSource::kPattern, describe_pattern(*found, of(found->rounds.back()))};
    if (is_layer) plan.unit += " It may be only a layer of a model.";
    uint32_t last_end = UINT32_MAX;
    for (const Repetition::Round round : found->rounds) {
      // What came before a first round is not known to be part of it.
      const bool follows = round.begin == std::exchange(last_end, round.end) && !plan.steps.empty();
      const int64_t free_at_ns = plan.steps.empty() ? INT64_MIN : plan.steps.back().end_ns;
      const int64_t start_ns =
          follows ? free_at_ns : std::max(free_at_ns, device_.activities[kernels[round.begin]].start_ns);
      // The next kernel may start before this one has ended, and must not fall into this step.
      int64_t end_ns = device_.activities[kernels[round.end - 1]].end_ns();
      if (round.end < kernels.size()) end_ns = std::min(end_ns, device_.activities[kernels[round.end]].start_ns);
      if (end_ns > start_ns) plan.steps.push_back({std::ssize(plan.steps) + 1, start_ns, end_ns, follows});
    }
    return holds_much_work(*found, kernels) ? plan : StepPlan{};
  }

  // A loop of many tiny kernels, as in setting up the weights, is not what the program is about.
  bool holds_much_work(const Repetition& found, std::span<const uint32_t> kernels) const {
    const auto time_of = [&](std::span<const uint32_t> indices) {
      int64_t time_ns = 0;
      for (const uint32_t index : indices) time_ns += device_.activities[index].duration_ns;
      return time_ns;
    };
    int64_t inside_ns = 0;
    for (const Repetition::Round round : found.rounds)
      inside_ns += time_of(kernels.subspan(round.begin, round.end - round.begin));
    return inside_ns >= time_of(kernels) / (found.length == 1 ? 2 : 5);
  }

  // The first steps are start-up while they tune kernels, or take several times as long as the later ones.
  void set_start_up_aside(std::vector<StepWindow>& steps) const {
    constexpr int64_t kFarLonger = 3;
    std::vector<int64_t> later_ns;
    for (size_t i = steps.size() / 2; i < steps.size(); ++i) later_ns.push_back(steps[i].duration_ns());
    const auto usual = later_ns.begin() + std::ssize(later_ns) / 2;
    std::ranges::nth_element(later_ns, usual);
    const auto is_tuning = [&](const Activity& a) { return timeline_.site_of(a).phase == Phase::kAutotuning; };
    bool is_start = true;
    for (StepWindow& step : steps) {
      const bool is_slow = is_start && step.duration_ns() / kFarLonger > *usual;
      if (is_slow || std::ranges::any_of(activities_in(device_, step), is_tuning)) step.is_steady = false;
      is_start = is_start && !step.is_steady;
    }
    if (std::ranges::none_of(steps, &StepWindow::is_steady)) steps.back().is_steady = true;
  }

  const Timeline& timeline_;
  const DeviceTimeline& device_;
  const WorkKinds& kinds_;
  std::optional<uint32_t> process_;
};

}  // namespace

StepPlan find_steps(const Timeline& timeline, const DeviceTimeline& device, const WorkKinds& kinds) {
  return StepFinder(timeline, device, kinds).find();
}

std::span<const Activity> activities_in(const DeviceTimeline& device, const StepWindow& window) {
  const auto from = [&](int64_t time_ns) {
    return std::ranges::lower_bound(device.activities, time_ns, {}, &Activity::start_ns);
  };
  return {from(window.start_ns), from(window.end_ns)};
}

std::optional<uint32_t> launching_process(const Timeline& timeline, const DeviceTimeline& device) {
  // Start-up can be another process's, so the search begins in the middle.
  const size_t size = device.activities.size();
  constexpr size_t kMostTried = 10'000;
  for (size_t i = 0; i < size; i += size / kMostTried + 1) {
    const Activity& activity = device.activities[(i + size / 2) % size];
    if (const uint32_t thread = timeline.site_of(activity).thread) return timeline.threads[thread - 1].process;
    if (const uint32_t process = timeline.operation_of(activity).process) return process;
  }
  return std::nullopt;
}

}  // namespace wg::analysis
