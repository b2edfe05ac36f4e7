#include "workloads/hlo/hlo_benchmark.hpp"

#include <cstdlib>

#include "base/clock.hpp"
#include "base/format.hpp"
#include "base/hash.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "device/cuda.hpp"
#include "workloads/arrays.hpp"
#include "workloads/hlo/hlo_timing.hpp"
#include "workloads/spill_watch.hpp"

namespace wg::workloads {
namespace {

class HloBenchmark {
 public:
  explicit HloBenchmark(const Worker& worker)
      : worker_(worker), spec_(hlo_spec_of(worker.job().cases.at(0))), row_(worker.blank_row(worker.job().cases[0])) {}

  void run() {
    try {
      run_steps();
    } catch (const Error& error) {
      if (row_.time) throw;
      // What was learnt so far, such as the cost, stays in the row.
      worker_.report_failure(row_, error.describe());
    }
  }

 private:
  bool on_gpu() const { return worker_.request().device == DeviceKind::kGpu; }

  void run_steps() {
    worker_.begin("reading the module");
    const hlo::Program program = hlo::load_program(spec_.file);
    row_.workload.hash = program.hash;
    row_.notes = program.notes;
    if (program.module) row_.cost = hlo::total_cost(*program.module, hlo::CostModel::kExecuted);

    worker_.begin("loading the plugin");
    export_xla_flags();
    const device::PjrtPlugin plugin(worker_.request().plugin);
    worker_.report_version("pjrt_api", plugin.api_version());
    const device::PjrtClient client(plugin);

    worker_.begin("compiling");
    const device::PjrtExecutable executable = compile(client, program);
    const device::CompiledProgram compiled = executable.optimized_program();
    const auto optimized = hlo::module_from_optimized_program(compiled.code, compiled.format);
    row_.optimized_cost = hlo::total_cost(*optimized, hlo::CostModel::kExecuted);
    if (!row_.cost) row_.cost = row_.optimized_cost;

    InputMaker maker(hlo::signature_of(program.module ? *program.module : *optimized).parameters, spec_.fills,
                     worker_.settings().seed.value_or(0));
    spills_.run_first([&] { run_first(client, executable, maker); }, worker_.request().plugin);

    worker_.begin("timing");
    (on_gpu() ? time_on_gpu : time_on_cpu)(worker_, {plugin, executable, *inputs_}, row_);
    if (spills_.add_to(row_)) worker_.report(row_);
  }

  // The plugin reads them once, when it starts.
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

  device::PjrtExecutable compile(const device::PjrtClient& client, const hlo::Program& program) {
    const hlo::Signature signature = program.module ? hlo::signature_of(*program.module) : hlo::Signature();
    const int64_t needed = signature.replicas * signature.partitions;
    if (needed > static_cast<int64_t>(client.device_count())) {
      throw Error(wg::format("the module is for {} devices, and this run has {}", needed, client.device_count()));
    }
    device::CompileOptions options{signature.replicas, signature.partitions, signature.tupled_arguments};
    if (const auto& cache = worker_.settings().autotune_cache; cache && on_gpu()) {
      options.overrides["xla_gpu_per_fusion_autotune_cache_dir"] = autotune_folder(*cache);
    }
    try {
      const int64_t start_ns = now_ns();
      device::PjrtExecutable executable = client.compile(program.format, program.code, options);
      row_.compile_ns = now_ns() - start_ns;
      return executable;
    } catch (const Error& error) {
      throw Error(wg::format("XLA cannot compile {}: {}", row_.workload.file.value_or(row_.name), error.what()));
    }
  }

  // NaN flows through a GPU at less power, and so at a higher clock, than real data; such inputs are worth avoiding.
  void run_first(const device::PjrtClient& client, const device::PjrtExecutable& executable, InputMaker& maker) {
    const auto attempt = [&](bool non_negative) {
      worker_.begin("making inputs");
      inputs_.reset();
      maker.use_non_negative_defaults(non_negative);
      inputs_.emplace(client, executable, maker);
      worker_.begin("running for the first time");
      execute_and_check(executable, maker);
      return row_.outputs->nan;
    };
    const int64_t signed_nan = attempt(false);
    if (signed_nan == 0 || !maker.has_default_fills()) return;
    if (attempt(true) < signed_nan) {
      row_.notes.emplace_back("signed inputs made NaN, so the inputs are positive");
    } else {
      attempt(false);
    }
  }

  void execute_and_check(const device::PjrtExecutable& executable, const InputMaker& maker) {
    const int64_t start_ns = now_ns();
    const device::PjrtExecution execution = executable.execute(inputs_->buffers());
    execution.wait();
    if (!row_.first_run_ns) row_.first_run_ns = now_ns() - start_ns;

    row_.outputs = Outputs();
    for (const device::PjrtBuffer& buffer : execution.outputs().at(0)) {
      const HostArray output = buffer.download();
      if (saves_arrays()) save_array("output", row_.outputs->arrays, output);
      count_values(output, *row_.outputs);
    }
    for (size_t i = 0; saves_arrays() && i < maker.size(); ++i) save_array("input", i, maker.make(i));
  }

  bool saves_arrays() const { return worker_.settings().save_arrays && worker_.saves_files(); }

  void save_array(std::string_view side, size_t index, const HostArray& array) {
    if (info_of(array.type).kind == NumberKind::kNone) return;
    const std::string name = wg::format("{}_{}", side, index);
    write_npy(worker_.artifact(row_, name, name + ".npy"), array);
  }

  const Worker& worker_;
  HloSpec spec_;
  Benchmark row_;
  SpillWatch spills_;
  std::optional<DeviceInputs> inputs_;
};

}  // namespace

void benchmark_hlo(Worker& worker) { HloBenchmark(worker).run(); }

}  // namespace wg::workloads
