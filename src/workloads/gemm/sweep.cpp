#include "workloads/gemm/sweep.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/files.hpp"
#include "base/format.hpp"
#include "base/terminal.hpp"
#include "tensor/fill.hpp"
#include "workloads/gemm/selection.hpp"
#include "workloads/gemm/spec.hpp"

namespace wg::workloads::gemm {
namespace {

Error too_large() {
  return Error(wg::format("the sweep has more than {} benchmarks", format_count(suite::kMaxRows)), "Narrow its lists.");
}

// Multiplies `items` by a list. What is crossed in later varies more slowly, as in the profiler.
template <typename Item, typename Value, typename Set>
void cross(std::vector<Item>& items, const std::vector<Value>& values, const Set& set) {
  if (items.size() * values.size() > suite::kMaxRows) throw too_large();
  std::vector<Item> crossed;
  for (const Value& value : values) {
    for (const Item& item : items) set(crossed.emplace_back(item), value);
  }
  items = std::move(crossed);
}

std::vector<Problem> problems_of(const Flags& flags) {
  constexpr int64_t kDefaultSize = 1024;
  std::vector<Problem> problems(1);
  cross(problems, flags.integers("m", {kDefaultSize}), [](Problem& problem, int64_t m) { problem.m = m; });
  cross(problems, flags.integers("n", {kDefaultSize}), [](Problem& problem, int64_t n) { problem.n = n; });
  cross(problems, flags.integers("k", {kDefaultSize}), [](Problem& problem, int64_t k) { problem.k = k; });
  cross(problems, flags.reals("alpha", {1}), [](Problem& problem, double alpha) { problem.alpha = alpha; });
  cross(problems, flags.reals("beta", {0}), [](Problem& problem, double beta) { problem.beta = beta; });
  cross(problems, flags.integers("batch_count", {1}), [](Problem& problem, int64_t batch) { problem.batch = batch; });
  return problems;
}

Spec shared_spec(const Flags& flags) {
  // These have one value that we can honour.
  flags.choices("operation", {"gemm"});
  flags.choices("gemm_kind", {"universal"});
  flags.choices("verification-providers", {"host"});
  Spec spec{.cutlass_dir = flags.text("cutlass-dir"),
            .distribution = flags.text("dist"),
            .verify = flags.enabled("verification-enabled", true),
            .save_workspace = flags.choice<SaveWorkspace>("save-workspace")};
  try {
    if (spec.distribution) tensor::parse_fill(*spec.distribution);
  } catch (const Error& problem) {
    throw flags.error("dist", problem.what(), problem.remedy());
  }
  if (flags.has("epsilon") || flags.has("nonzero-floor")) {
    const RelativeTolerance usual;
    spec.tolerance = {flags.reals("epsilon", {usual.epsilon}).back(),
                      flags.reals("nonzero-floor", {usual.nonzero_floor}).back()};
  }
  return spec;
}

// The ways of running one kernel.
std::vector<Spec> variants_of(const Flags& flags) {
  std::vector<Spec> variants = {shared_spec(flags)};
  const std::vector<size_t> modes = flags.choices("split_k_mode", {"serial", "parallel"});
  cross(variants, flags.integers("split_k_slices", {1}),
        [](Spec& spec, int64_t slices) { spec.split.slices = slices; });
  cross(variants, modes.empty() ? std::vector<size_t>{0} : modes,
        [](Spec& spec, size_t mode) { spec.split.parallel = mode == 1 && spec.split.slices > 1; });
  const bool searches = flags.enabled(kSearchFlag, false);
  cross(variants, flags.integers("swizzle_size", searches ? std::vector<int64_t>{1, 2, 4, 8} : std::vector<int64_t>{1}),
        [](Spec& spec, int64_t size) { spec.swizzle = size; });
  std::vector<size_t> orders = flags.choices("raster_order", {"heuristic", "along_m", "along_n", "h", "m", "n"});
  const bool searches_orders = searches && orders.empty();
  if (orders.empty()) orders = searches ? std::vector<size_t>{0, 1, 2} : std::vector<size_t>{0};
  cross(variants, orders, [](Spec& spec, size_t order) { spec.raster_order = static_cast<RasterOrder>(order % 3); });
  // The heuristic picks one of the other two orders. Its plain form stays, for kernels that have no such settings.
  if (searches_orders && !flags.has("swizzle_size")) {
    std::erase_if(variants,
                  [](const Spec& spec) { return spec.raster_order == RasterOrder::kHeuristic && spec.swizzle != 1; });
  }
  return variants;
}

int64_t algorithms_of(const Flags& flags) {
  constexpr int64_t kMost = 256;
  const std::vector<int64_t> counts = flags.integers("algorithms", {1});
  if (counts.size() > 1 || counts[0] > kMost)
    throw flags.error("algorithms", wg::format("takes one count, of at most {}", kMost));
  return counts[0];
}

bool tunes_the_scheduler(const Spec& spec) { return spec.swizzle != 1 || spec.raster_order != RasterOrder::kHeuristic; }

std::string variant_label(const Spec& spec) {
  std::string text = spec.proposal ? wg::format(",algorithm={}", *spec.proposal + 1) : "";
  if (spec.split.slices > 1)
    text += wg::format(",split_k={}{}", spec.split.slices, spec.split.parallel ? ",parallel" : "");
  if (spec.raster_order != RasterOrder::kHeuristic) text += wg::format(",{}", name_of(spec.raster_order));
  if (spec.swizzle != 1) text += wg::format(",swizzle={}", spec.swizzle);
  return text;
}

std::map<std::string, std::string> parameters_of(const Spec& spec) {
  const Problem& problem = spec.problem;
  std::map<std::string, std::string> parameters = {
      {"provider", spec.cutlass_kernel ? "cutlass" : "cublas"},
      {"m", std::to_string(problem.m)},
      {"n", std::to_string(problem.n)},
      {"k", std::to_string(problem.k)},
      {"batch_count", std::to_string(problem.batch)},
      {"A", problem.form.a.text()},
      {"B", problem.form.b.text()},
      {"C", problem.form.c.text()},
      {"accum", std::string(name_of(problem.form.accumulator))},
      {"alpha", wg::format("{}", problem.alpha)},
      {"beta", wg::format("{}", problem.beta)},
      {"split_k_slices", std::to_string(spec.split.slices)},
      {"split_k_mode", spec.split.parallel ? "parallel" : "serial"},
      {"raster_order", std::string(name_of(spec.raster_order))},
      {"swizzle_size", std::to_string(spec.swizzle)},
  };
  if (spec.cutlass_kernel) parameters["kernel"] = *spec.cutlass_kernel;
  if (spec.proposal) parameters["algorithm"] = std::to_string(*spec.proposal + 1);
  if (spec.distribution) parameters["dist"] = *spec.distribution;
  return parameters;
}

std::optional<std::string> why_not(const CutlassKernel& kernel, const Spec& spec) {
  if (tunes_the_scheduler(spec) && !kernel.is_persistent()) return "has no raster order or swizzle size to set";
  return why_unsuited(kernel, spec.problem.for_library(), spec.split);
}

class Sweep {
 public:
  Sweep(const Flags& flags, std::string prefix, int architecture)
      : flags_(flags),
        prefix_(std::move(prefix)),
        problems_(problems_of(flags)),
        variants_(variants_of(flags)),
        selection_(select(flags, architecture, std::ranges::all_of(variants_, tunes_the_scheduler))),
        searches_(flags.enabled(kSearchFlag, false)),
        algorithms_(algorithms_of(flags)) {
    if (combinations() > suite::kMaxRows) throw too_large();
  }

  size_t combinations() const { return selection_.contests.size() * problems_.size() * variants_.size(); }

  std::vector<suite::Case> expand() && {
    for (const Contest& contest : selection_.contests) {
      for (Problem problem : problems_) {
        problem.form = contest.form;
        check_scalars(problem);
        for (Spec spec : variants_) {
          spec.problem = problem;
          add_candidates(contest, spec);
        }
      }
    }
    if (std::ranges::all_of(cases_, [](const suite::Case& item) { return item.error.has_value(); })) {
      throw Error(
          wg::format("no selected kernel suits the problem: {}",
                     first_refusal_.empty() ? "none has a raster order or swizzle size to set" : first_refusal_),
          "Change the sizes, or the kernels.");
    }
    if (selection_.note) print_warning(prefix_.empty() ? *selection_.note : prefix_ + ": " + *selection_.note);
    return std::move(cases_);
  }

 private:
  void check_scalars(const Problem& problem) const {
    if (problem.form.c.type != Type::kS32) return;
    for (const auto& [flag, value] : {std::pair("alpha", problem.alpha), {"beta", problem.beta}}) {
      if (value != std::floor(value)) throw flags_.error(flag, "must be a whole number for an integer product");
    }
  }

  void add_candidates(const Contest& contest, Spec spec) {
    if (contest.cublas) {
      Spec plain = spec;
      plain.raster_order = RasterOrder::kHeuristic;
      plain.swizzle = 1;
      for (int64_t proposal = 0; proposal < algorithms_; ++proposal) {
        if (proposal > 0) plain.proposal = proposal;
        add(plain, "cublas_" + contest.form.label(), std::nullopt);
      }
    }
    // The catalog lists the best-aligned form of each kernel first.
    std::set<std::string> entered;
    for (const CutlassKernel* kernel : contest.kernels) {
      if (searches_ && tunes_the_scheduler(spec) && !kernel->is_persistent()) continue;
      spec.cutlass_kernel = kernel->name;
      const std::optional<std::string> refusal = why_not(*kernel, spec);
      if (refusal && first_refusal_.empty()) first_refusal_ = wg::format("{} {}", kernel->name, *refusal);
      const std::string family =
          kernel->architecture < 90 ? kernel->name.substr(0, kernel->name.rfind("_align")) : kernel->name;
      if (!selection_.by_name && (refusal || !entered.insert(family).second)) continue;
      add(spec, kernel->name + (spec.problem.is_given_transposed() ? ",transposed" : ""), refusal);
    }
  }

  void add(Spec spec, const std::string& candidate, const std::optional<std::string>& refusal) {
    const std::string problem = spec.problem.label();
    const std::string name = wg::format("{}/{}", candidate + variant_label(spec), problem);
    if (!names_.insert(name).second) return;
    if (cases_.size() == suite::kMaxRows) throw too_large();
    // The profiler's file names, with the problem added where they would overwrite one another.
    spec.workspace_name =
        safe_file_name(wg::format("{}_{}", problems_.size() > 1 ? name : candidate + variant_label(spec),
                                  spec.cutlass_kernel ? "cutlass" : "cublas"));
    // Without its type's name, GCC 12 destroys the nested Workload twice if a later member throws.
    cases_.push_back({.name = prefix_ + name,
                      .workload = Workload{.kind = "gemm", .parameters = parameters_of(spec)},
                      .spec = encode(spec),
                      .rank_group = wg::format("{}{}/{}", prefix_, spec.problem.form.label(), problem),
                      .error = refusal,
                      .status_on_error = refusal ? Status::kSkipped : Status::kFailed});
  }

  const Flags& flags_;
  std::string prefix_;
  std::vector<Problem> problems_;
  std::vector<Spec> variants_;
  Selection selection_;
  bool searches_;
  int64_t algorithms_;
  std::vector<suite::Case> cases_;
  std::set<std::string> names_;
  std::string first_refusal_;
};

}  // namespace

std::vector<suite::Case> expand_sweep(const Flags& flags, const std::string& prefix, int architecture) {
  return Sweep(flags, prefix, architecture).expand();
}

size_t count_combinations(const Flags& flags, int architecture) {
  return Sweep(flags, "", architecture).combinations();
}

}  // namespace wg::workloads::gemm
