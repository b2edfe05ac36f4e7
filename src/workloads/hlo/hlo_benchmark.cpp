#include "workloads/hlo/hlo_benchmark.hpp"

#include <unistd.h>

#include <cstdlib>

#include "base/clock.hpp"
#include "base/format.hpp"
#include "base/hash.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "device/cuda/cuda.hpp"
#include "hlo/cost/analysis.hpp"
#include "hlo/text/printer.hpp"
#include "python/python.hpp"
#include "tensor/arrays.hpp"
#include "timing/explaining.hpp"
#include "workloads/hlo/hlo_check.hpp"
#include "workloads/hlo/hlo_profile.hpp"
#include "workloads/hlo/hlo_timing.hpp"
#include "workloads/hlo/pass_names.hpp"
#include "workloads/hlo/rank_run.hpp"
#include "workloads/hlo/runtimes.hpp"
#include "workloads/hlo/spill_watch.hpp"
#include "workloads/hlo/stablehlo.hpp"

namespace wg::workloads {
namespace {

// A solver that NaN stops at once can run for ever on other inputs, and an execution cannot be called off.
bool may_never_end(const hlo::Module& module) {
  return std::ranges::any_of(hlo::analyze_cost(module, hlo::CostModel::kExecuted).loops,
                             [](const hlo::Loop& loop) { return !loop.trips; });
}

class HloBenchmark {
 public:
  explicit HloBenchmark(const worker::Worker& worker)
      : worker_(worker), spec_(hlo_spec_of(worker.job().cases.at(0))), row_(worker.blank_row(worker.job().cases[0])) {}

  void run() {
    export_xla_flags();
    try {
      run_as_rank(worker_, [&](const device::Ranks* ranks) {
        ranks_ = ranks;
        run_steps();
      });
    } catch (const Error& error) {
      if (row_.time || worker_.request().cluster) throw;
      // What was learnt so far, such as the cost, stays in the row.
      worker_.report_failure(row_, error.describe());
    }
  }

 private:
  bool on_gpu() const { return worker_.request().device == DeviceKind::kGpu; }

  void run_steps() {
    const suite::HloOptions& options = worker_.settings().hlo;
    worker_.begin("reading the module");
    row_.runtime = name_of(python::is_running() ? suite::Runtime::kJax : suite::Runtime::kPlugin);
    const hlo::Program program = load_in_worker(worker_, options, worker_.request().device);
    row_.workload.hash = program.hash;
    row_.notes = program.notes;
    if (program.module) row_.cost = hlo::total_cost(*program.module, hlo::CostModel::kExecuted);
    LaunchPlan plan = plan_launch(program, options, ranks_ != nullptr ? ranks_->size() : 1);
    record_plan(plan);
    if (ranks_ != nullptr) agree_with_ranks(program);
    if (program.module) check_memory(argument_bytes(*program.module, plan), "arguments alone need");

    const device::Nodes mock = options.mock_hosts.value_or(false) ? mock_all_but_one(plan) : device::Nodes();
    const std::shared_ptr<device::Client> client = open_runtime(worker_, program.code, devices_, ranks_, mock);

    worker_.begin("compiling");
    const LoadedModule module = compile(client, program, std::move(plan));
    record_compiled(module);

    InputMaker maker(module.parameters(), spec_.fills, worker_.settings().seed.value_or(0));
    if (program.module) maker.use_recorded(hlo::recorded_arguments(*program.module));
    spills_.run_first([&] { run_first(module, maker); }, worker_.request().plugin);

    worker_.begin("timing");
    time_module(worker_, module, *inputs_, ranks_, row_);
    if (spills_.add_to(row_)) worker_.report(row_);
    const bool explains = on_gpu() && worker_.settings().explain.value_or(false);
    if (explains && ranks_ != nullptr)
      timing::leave_unexplained(row_, "it runs on several ranks, and a collective is never run again");
    if (ranks_ != nullptr)
      return profile_ranks(worker_, program, module, *inputs_, *ranks_, saves_on_leader_.files, row_);
    if (on_gpu()) profile_on_gpu(worker_, program, module, *inputs_, row_);
    // Last, so that a profiler's crash cannot keep a wrong answer from being found.
    if ((!options.checks() || check(program, module)) && explains)
      explain_on_gpu(worker_, program, module, *inputs_, row_);
  }

  void record_plan(const LaunchPlan& plan) {
    const suite::HloOptions& options = worker_.settings().hlo;
    devices_ = plan.devices() / (ranks_ != nullptr ? ranks_->size() : 1);
    row_.notes.insert(row_.notes.end(), plan.notes.begin(), plan.notes.end());
    std::map<std::string, std::string>& parameters = row_.workload.parameters;
    if (plan.is_partitioned && !options.mock_hosts.value_or(false)) {
      row_.notes.emplace_back(
          "its cost includes any work that its partitions repeat, so its TFLOP/s can exceed that of the same program "
          "before partitioning");
    }
    if (options.module) parameters["module"] = *options.module;
    if (options.imports) parameters["import"] = join(*options.imports, " ");
    if (options.passes) parameters["passes"] = name_of(*options.passes);
    if (plan.options.replicas > 1) parameters["replicas"] = std::to_string(plan.options.replicas);
    if (plan.options.partitions > 1) parameters["partitions"] = std::to_string(plan.options.partitions);
  }

  // Ranks that differ in what they execute, or how often, would wait for each other for ever.
  void agree_with_ranks(const hlo::Program& program) {
    const suite::Settings& settings = worker_.settings();
    check_same_on_all_ranks(*ranks_,
                            wg::format("{} {} {} {} {} {}", program.hash, devices_, on_gpu(), settings.seed.value_or(0),
                                       join(settings.xla_flags, " "), settings.hlo.module.value_or("")));
    row_.workload.parameters["ranks"] = std::to_string(ranks_->size());
    saves_on_leader_ = {ranks_->from_leader(worker_.saves_files() ? 1 : 0) != 0,
                        ranks_->from_leader(saves_arrays() ? 1 : 0) != 0};
  }

  device::Nodes mock_all_but_one(LaunchPlan& plan) {
    if (!on_gpu())
      throw Error("XLA mocks collectives only on a GPU", "Run it on one, or unmocked on virtual CPU devices.");
    if (plan.devices() == 1)
      throw Error("the module is for one device, so there are no other hosts to mock",
                  "Give a sharded module, or more devices.");
    row_.mocked_hosts = plan.devices();
    row_.notes.push_back(wg::format(
        "communication was skipped: this is what one device of {} computes, and its outputs are not the program's",
        plan.devices()));
    devices_ = 1;
    // Only this device's arrays are made, since the whole ones may fit no host.
    plan.is_partitioned = true;
    return {.count = plan.devices()};
  }

  // On each device, if the partitioner shares them out evenly.
  static double argument_bytes(const hlo::Module& module, const LaunchPlan& plan) {
    double bytes = 0;
    for (const hlo::Shape* shape : module.parameter_shapes) bytes += shape->bytes;
    return bytes / static_cast<double>(plan.is_partitioned ? 1 : plan.options.partitions);
  }

  // A module that cannot fit would otherwise compile for minutes, and then take the machine's memory from everyone.
  void check_memory(double bytes_per_device, std::string_view what) const {
    const double needed = bytes_per_device * static_cast<double>(on_gpu() ? 1 : devices_);
    const double present = on_gpu() ? static_cast<double>(device::describe_card().memory_bytes)
                                    : 1.0 * sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    if (needed <= present) return;
    throw Error(wg::format("out of memory: the module's {} {}, and the {} has {}", what, format_bytes(needed),
                           on_gpu() ? "GPU" : "machine", format_bytes(present)),
                "Run it where there is more. 'warpgauge cost' prices it without running it.");
  }

  void record_compiled(const LoadedModule& module) {
    row_.compile_ns = module.compile_ns();
    row_.optimized_cost = hlo::cost_as_written(*module.optimized());
    if (!row_.cost) row_.cost = hlo::total_cost(*module.optimized(), hlo::CostModel::kExecuted);
    if (may_never_end(*module.optimized()))
      row_.notes.emplace_back("a loop's trip count is not known beforehand, so the cost and rates count one trip");
    if (row_.mocked_hosts) row_.cost = row_.optimized_cost;
    std::ranges::move(unknown_pass_notes(), std::back_inserter(row_.notes));
    row_.peak_memory_bytes = module.executable().memory_bytes();
    if (worker_.saves_files()) {
      write_file(worker_.artifact(row_, "optimized_hlo", "optimized.hlo"), hlo::print_module(*module.optimized()));
    }
    check_memory(static_cast<double>(row_.peak_memory_bytes.value_or(0)), "arguments, outputs and temporaries need");
  }

  // A check that was asked for and did not finish must not leave a row that looks as if it had passed.
  bool check(const hlo::Program& program, const LoadedModule& module) {
    worker_.report_failure(row_, "the check of the outputs did not finish");
    worker_.begin("checking the outputs");
    std::optional<std::string> fault;
    try {
      fault = check_outputs(worker_, program, module, *inputs_, row_);
    } catch (const Error& error) {
      fault = "the outputs could not be checked: " + error.describe();
    }
    fault ? worker_.report_failure(row_, *fault) : worker_.report(row_);
    return !fault;
  }

  // XLA reads them once, when it starts.
  void export_xla_flags() {
    std::vector<std::string> flags = worker_.settings().xla_flags;
    if (const auto inherited = environment("XLA_FLAGS")) flags.insert(flags.begin(), *inherited);
    if (flags.empty()) return;
    row_.workload.parameters["xla_flags"] = join(flags, " ");
    setenv("XLA_FLAGS", row_.workload.parameters["xla_flags"].c_str(), 1);
  }

  // A choice that won under one compiler, card or set of flags says nothing about another.
  Path autotune_folder(const Path& root) const {
    const std::string conditions = device::describe_card().name + "\n" + environment("XLA_FLAGS").value_or("");
    const Path folder =
        std::filesystem::absolute(root) / file_hash(worker_.request().plugin) / content_hash(conditions);
    make_folders(folder);
    return folder;
  }

  LoadedModule compile(const std::shared_ptr<device::Client>& client, const hlo::Program& program,
                       LaunchPlan plan) const {
    if (const auto& cache = worker_.settings().autotune_cache; cache && on_gpu()) {
      plan.options.overrides["xla_gpu_per_fusion_autotune_cache_dir"] = autotune_folder(*cache);
    }
    std::string remedy =
        plan.options.backend_only ? "If the module is scheduled but not optimised, use --passes all." : "";
    try {
      std::optional<LoadedModule> module;
      worker_.try_runtime([&] { module.emplace(client, program, std::move(plan)); });
      return std::move(*module);
    } catch (const Error& error) {
      if (contains(error.what(), "No FFI handler")) {
        remedy = python::is_running() ? "If the call is your own, name the Python module that registers it with "
                                        "--import. If it is JAX's, lower the function for this kind of device."
                                      : "JAX's own calls need the runtime 'jax'.";
      }
      throw Error(wg::format("XLA cannot compile {}: {}", row_.workload.file.value_or(row_.name), error.what()),
                  remedy);
    }
  }

  // NaN flows through a GPU at less power, and so at a higher clock, than real data; such inputs are worth avoiding.
  void run_first(const LoadedModule& module, InputMaker& maker) {
    const auto attempt = [&](Positive which) {
      worker_.begin("making inputs");
      inputs_.reset();
      maker.keep_positive(which);
      inputs_.emplace(module, maker);
      worker_.begin("running for the first time");
      execute_and_check(module, maker);
      return row_.outputs->nan;
    };
    int64_t fewest_nan = attempt(Positive::kNone);
    if (fewest_nan == 0 || !maker.has_default_fills() || may_never_end(*module.optimized())) return;
    // An optimiser's second moments must be positive. So must a network's variances, but under positive weights too
    // its activations grow until they overflow.
    Positive best = Positive::kNone;
    Positive last = best;
    for (const Positive which : {Positive::kAll, Positive::kVectors}) {
      if (fewest_nan == 0) break;
      const int64_t nan = attempt(last = which);
      if (nan < fewest_nan) std::tie(best, fewest_nan) = std::pair(which, nan);
    }
    if (last != best) attempt(best);
    if (best == Positive::kNone) return;
    row_.notes.push_back(wg::format("signed inputs made NaN, so the {} are positive",
                                    best == Positive::kAll ? "inputs" : "vectors and scalars among them"));
  }

  void execute_and_check(const LoadedModule& module, const InputMaker& maker) {
    std::unique_ptr<device::Execution> execution;
    worker_.try_runtime([&] {
      const int64_t start_ns = now_ns();
      execution = module.executable().execute(inputs_->arguments());
      execution->wait();
      if (!row_.first_run_ns) row_.first_run_ns = now_ns() - start_ns;
    });

    ranks_ != nullptr ? take_outputs_of_ranks(module, *execution) : take_outputs(module, *execution);
    for (size_t i = 0; saves_arrays() && i < maker.size(); ++i) save_array("input", i, maker.make(i));
  }

  void take_outputs(const LoadedModule& module, const device::Execution& execution) {
    row_.outputs = Outputs();
    for (size_t set = 0; set < module.device_count() / module.devices_per_set(); ++set) {
      for (size_t i = 0; i < execution.outputs().at(0).size(); ++i) {
        const HostArray output = module.download(execution, i, set);
        if (saves_arrays()) save_output(set * module.devices_per_set(), i, output);
        tensor::count_values(output, *row_.outputs);
      }
    }
  }

  // The arrays travel only if they are to be saved.
  void take_outputs_of_ranks(const LoadedModule& module, const device::Execution& execution) {
    row_.outputs = count_outputs_of_all_ranks(*ranks_, module, execution);
    for (size_t i = 0; saves_on_leader_.arrays && i < execution.outputs().at(0).size(); ++i) {
      const std::vector<HostArray> sets = gather_output(*ranks_, module, execution, i);
      for (size_t set = 0; set < sets.size(); ++set) save_output(set * module.devices_per_set(), i, sets[set]);
    }
  }

  void save_output(size_t device, size_t index, const HostArray& array) {
    save_array(device == 0 ? "output" : wg::format("device_{}_output", device), index, array);
  }

  bool saves_arrays() const { return worker_.settings().save_arrays && worker_.saves_files(); }

  void save_array(std::string_view side, size_t index, const HostArray& array) {
    if (info_of(array.type).kind == NumberKind::kNone) return;
    const std::string name = wg::format("{}_{}", side, index);
    tensor::write_npy(worker_.artifact(row_, name, name + ".npy"), array);
  }

  const worker::Worker& worker_;
  HloSpec spec_;
  Benchmark row_;
  SpillWatch spills_;
  // Null in a process that runs alone.
  const device::Ranks* ranks_ = nullptr;
  struct {
    bool files = false;
    bool arrays = false;
  } saves_on_leader_;
  // Of this process.
  int64_t devices_ = 1;
  std::optional<DeviceInputs> inputs_;
};

}  // namespace

void benchmark_hlo(worker::Worker& worker) { HloBenchmark(worker).run(); }

}  // namespace wg::workloads
