#include "workloads/kernel/kernel_benchmark.hpp"

#include <algorithm>

#include "base/clock.hpp"
#include "base/demangle.hpp"
#include "base/format.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "device/cuda/nvrtc.hpp"
#include "tensor/arrays.hpp"
#include "workloads/decay.hpp"
#include "workloads/kernel/check.hpp"
#include "workloads/kernel/image.hpp"
#include "workloads/stream_bench.hpp"

namespace wg::workloads::kernel {
namespace {

namespace cuda = device::cuda;

struct Build {
  Image image;
  std::optional<Error> error;
  int64_t duration_ns = 0;

  const Image& usable_image() const {
    if (error) throw Error(error->what(), error->remedy());
    return image;
  }
};

// Variants that differ only in how they are launched share a build.
std::map<Code, Build> build_all(const std::vector<Spec>& specs, int architecture, const worker::Worker& worker) {
  std::map<Code, Build> builds;
  for (const Spec& spec : specs) {
    builds[spec.subject.code];
    if (spec.reference) builds[spec.reference->code];
  }
  parallel_for(builds.size(), [&](size_t index) {
    auto& [code, build] = *std::next(builds.begin(), static_cast<ptrdiff_t>(index));
    const int64_t start_ns = now_ns();
    try {
      build.image = build_image(code, architecture, worker.settings().explain.value_or(false));
    } catch (const Error& error) {
      build.error = error;
    }
    build.duration_ns = now_ns() - start_ns;
    worker.heartbeat();
  });
  return builds;
}

HostArray array_from_file(const std::string& file, const Argument& argument) {
  HostArray array = tensor::read_array(file, type_of(argument));
  if (array.dims[0] == argument.count) return array;
  throw Error(wg::format("{} holds {} elements, and {} has {}", file, array.dims[0], argument.name, argument.count));
}

// The arrays that a set of variants share.
class Arrays {
 public:
  Arrays(const Spec& spec, uint64_t seed) : spec_(spec), seed_(seed) {
    for (size_t i = 0; i < spec.arguments.size(); ++i) {
      const Argument& argument = spec.arguments[i];
      if (argument.value) continue;
      const size_t bytes = tensor::array_bytes(type_of(argument), {argument.count});
      const Array& array =
          arrays_.emplace(i, Array{device::DeviceMemory(bytes), device::DeviceMemory(bytes)}).first->second;
      array.original.upload(
          (argument.file ? array_from_file(*argument.file, argument) : make_argument(spec, i, seed)).bytes);
    }
  }

  cuda::Address address(size_t argument) const { return arrays_.at(argument).used.address(); }

  // All of them, since a variant may write to an array that is not marked as an output; or only those to restore.
  void reset(bool all) const {
    for (const auto& [index, array] : arrays_) {
      if (all || spec_.arguments[index].restore) array.used.copy_from(array.original);
    }
  }

  void load(const Inputs& inputs) {
    reset(true);
    if (inputs == Inputs()) return;
    for (auto& [index, array] : arrays_) {
      if (!is_drawn(spec_.arguments[index])) continue;
      if (inputs.draw > 0) {
        array.used.upload(make_argument(spec_, index, seed_, inputs).bytes);
        continue;
      }
      if (array.gaussian.empty()) array.gaussian = make_argument(spec_, index, seed_, inputs).bytes;
      array.used.upload(array.gaussian);
    }
  }

  // Of all that are not restored, since a kernel may write to any.
  std::vector<Census> census() const {
    std::vector<Census> found;
    for (const auto& [index, array] : arrays_) {
      const Argument& argument = spec_.arguments[index];
      if (!argument.restore) found.push_back(take_census(argument.name, type_of(argument), array.used));
    }
    return found;
  }

  ArraySet outputs() const {
    ArraySet values;
    for (const auto& [index, array] : arrays_) {
      const Argument& argument = spec_.arguments[index];
      if (argument.output) values[index] = {type_of(argument), {argument.count}, array.used.download()};
    }
    return values;
  }

 private:
  struct Array {
    device::DeviceMemory used;
    device::DeviceMemory original;
    // Every variant is checked on these.
    std::vector<char> gaussian;
  };

  const Spec& spec_;
  uint64_t seed_;
  std::map<size_t, Array> arrays_;
};

// A loaded kernel with its arguments bound.
class BoundKernel {
 public:
  BoundKernel(const Build& build, const Invocation& invocation, const std::vector<Argument>& arguments,
              const Arrays& arrays, const device::Gpu& gpu)
      : gpu_(gpu), image_(build.usable_image()), module_(image_.bytes), function_(find_function()) {
    std::ranges::copy(invocation.grid, config_.grid.begin());
    std::ranges::copy(invocation.block, config_.block.begin());
    config_.shared_bytes = invocation.shared_bytes;
    if (config_.shared_bytes > 0) function_.allow_shared_bytes(config_.shared_bytes);
    check_signature(arguments);
    for (size_t i = 0; i < arguments.size(); ++i) {
      values_.push_back(arguments[i].value ? encode_element(type_of(arguments[i]), *arguments[i].value)
                                           : arrays.address(i));
    }
    for (uint64_t& value : values_) pointers_.push_back(&value);
  }

  void launch() {
    try {
      function_.launch_with(config_, gpu_.stream(), pointers_.data());
    } catch (const Error& error) {
      throw Error(wg::format("{} cannot be launched: {}", demangle(image_.symbol), error.what()),
                  "Check the block's size, and the registers and shared memory that it needs.");
    }
  }

  KernelSummary summary() const {
    const int threads = static_cast<int>(config_.block[0] * config_.block[1] * config_.block[2]);
    constexpr int kWarp = 32;
    const int resident = function_.resident_blocks(config_) * ((threads + kWarp - 1) / kWarp) * kWarp;
    return {.name = demangle(image_.symbol),
            .grid = {config_.grid.begin(), config_.grid.end()},
            .block = {config_.block.begin(), config_.block.end()},
            .registers = function_.attribute(cuda::kFunctionRegisters),
            .shared_memory_bytes = function_.attribute(cuda::kFunctionSharedBytes) + config_.shared_bytes,
            .local_memory_bytes = function_.attribute(cuda::kFunctionLocalBytes),
            .spill_store_bytes = image_.spill_store_bytes,
            .spill_load_bytes = image_.spill_load_bytes,
            .occupancy = static_cast<double>(resident) / gpu_.card().threads_per_multiprocessor};
  }

 private:
  device::Function find_function() const {
    if (const auto function = module_.find(image_.symbol)) return *function;
    throw Error(wg::format("the file has no kernel '{}'", image_.symbol), "Give a __global__ function's name.");
  }

  // A mismatch would otherwise run on garbage, or crash the driver.
  void check_signature(const std::vector<Argument>& arguments) const {
    const std::optional<std::vector<size_t>> sizes = function_.parameter_sizes();
    if (!sizes) return;
    const std::string name = demangle(image_.symbol);
    if (sizes->size() != arguments.size()) {
      throw Error(
          wg::format("{} takes {}, and the suite gives {}", name, plural(sizes->size(), "argument"), arguments.size()));
    }
    for (size_t i = 0; i < arguments.size(); ++i) {
      const size_t given = arguments[i].value ? info_of(type_of(arguments[i])).bytes() : sizeof(cuda::Address);
      if (given == (*sizes)[i]) continue;
      throw Error(wg::format("{} takes {} bytes for {}, and the suite gives {}", name, (*sizes)[i], arguments[i].name,
                             arguments[i].value ? "an " + arguments[i].type : "a pointer"));
    }
  }

  const device::Gpu& gpu_;
  const Image& image_;
  device::Module module_;
  device::Function function_;
  device::LaunchConfig config_;
  // Each in its own type, in the low bytes.
  std::vector<uint64_t> values_;
  std::vector<void*> pointers_;
};

class VariantChecker {
 public:
  VariantChecker(StreamBench& bench, const std::map<Code, Build>& builds, Arrays& arrays)
      : bench_(bench), builds_(builds), arrays_(arrays) {}

  void prepare(const Spec& spec, Candidate& candidate) {
    Benchmark& row = candidate.row;
    const Build& build = builds_.at(spec.subject.code);
    const auto kernel = std::make_shared<BoundKernel>(build, spec.subject, spec.arguments, arrays_, bench_.gpu());
    row.workload.hash = build.image.hash;
    if (build.image.from_source) row.compile_ns = build.duration_ns;
    if (spec.flops || spec.bytes)
      row.cost = Cost{.flops = spec.flops.value_or(0), .bytes_accessed = spec.bytes.value_or(0), .model = "declared"};
    candidate.library = Path(spec.subject.code.file).filename();
    candidate.math = spec.math;
    candidate.work.launch = [kernel] { kernel->launch(); };
    if (std::ranges::any_of(spec.arguments, &Argument::restore))
      candidate.work.prepare = [&arrays = arrays_] {
        arrays.reset(false);
        return true;
      };
    const ArraySet outputs = outputs_of(*kernel, {}, candidate);
    first_[row.name] = census(row);
    check(spec, *kernel, outputs, candidate);
    candidate.compiled = kernel->summary();
  }

  void review(Benchmark& row) {
    check_for_decay(first_.at(row.name), census(row), "Give that argument restore = true; a sweep's variants share it.",
                    *row.trust);
  }

 private:
  std::vector<Census> census(Benchmark& row) {
    std::vector<Census> found;
    bench_.run_as("verification", "warpgauge", row, [&] { found = arrays_.census(); });
    return found;
  }

  ArraySet outputs_of(BoundKernel& kernel, const Inputs& inputs, Candidate& candidate) {
    ArraySet outputs;
    bench_.run_as("fill", "warpgauge", candidate.row, [&] { arrays_.load(inputs); });
    const double busy_ns = bench_.run_as("verification", candidate.library, candidate.row, [&] { kernel.launch(); });
    // The variant's run on the timed inputs comes first.
    if (candidate.first_execution_ns == 0) candidate.first_execution_ns = busy_ns;
    bench_.run_as("verification", "warpgauge", candidate.row, [&] { outputs = arrays_.outputs(); });
    // Whatever comes next may be the timing.
    if (inputs != Inputs()) bench_.run_as("fill", "warpgauge", candidate.row, [&] { arrays_.reset(true); });
    return outputs;
  }

  void check(const Spec& spec, BoundKernel& kernel, const ArraySet& outputs, Candidate& candidate) {
    Benchmark& row = candidate.row;
    const auto executing = [&](BoundKernel& which) -> Execute {
      return [&](const Inputs& inputs) { return outputs_of(which, inputs, candidate); };
    };
    std::vector<std::string> sources;
    std::optional<BoundKernel> reference;
    if (spec.reference) {
      reference.emplace(builds_.at(spec.reference->code), *spec.reference, spec.arguments, arrays_, bench_.gpu());
      sources.push_back(spec.reference->code.kernel);
    }
    ArraySet expected;
    for (const auto& [index, output] : outputs) {
      const Argument& argument = spec.arguments[index];
      tensor::count_values(output, row.outputs ? *row.outputs : row.outputs.emplace(Outputs()));
      if (!argument.expect) continue;
      expected[index] = array_from_file(*argument.expect, argument);
      sources.push_back(*argument.expect);
    }
    if (sources.empty()) return;
    const CheckResult result =
        check_outputs(spec, outputs, expected, executing(kernel), reference ? executing(*reference) : Execute());
    row.verification = result.verification;
    row.verification->reference = join(sources, ", ");
    const auto is_blank = [](const auto& output) {
      return std::ranges::all_of(output.second.bytes, [](char byte) { return byte == 0; });
    };
    if (result.verification.passed && std::ranges::all_of(outputs, is_blank))
      row.notes.emplace_back("every output is zero, as it would be had nothing run; give the inputs a fill");
    if (result.verification.passed) return;
    throw wrong_result(*row.verification, result.only_gaussian_failed
                                              ? "It passes on inputs near zero, but not on Gaussian ones. If it is "
                                                "only for a narrow range, give its inputs a fill."
                                              : "");
  }

  StreamBench& bench_;
  const std::map<Code, Build>& builds_;
  Arrays& arrays_;
  // After each variant's first launch.
  std::map<std::string, std::vector<Census>> first_;
};

}  // namespace

void benchmark_kernels(worker::Worker& worker) {
  const std::vector<suite::Case>& cases = worker.job().cases;
  worker.begin("compiling");
  std::vector<Spec> specs;
  std::ranges::transform(cases, std::back_inserter(specs), spec_of);
  const auto spec_for = [&](const suite::Case& item) -> const Spec& { return specs[&item - cases.data()]; };
  const std::map<Code, Build> builds = build_all(specs, device::describe_card().architecture, worker);
  if (std::ranges::any_of(builds, [](const auto& entry) { return entry.second.image.from_source; })) {
    worker.report_version("nvrtc", device::nvrtc_version());
  }
  StreamBench bench(worker);
  for (const std::span<const suite::Case> variants :
       runs_of(cases, [&](const suite::Case& item) { return arrays_key(spec_for(item)); })) {
    std::optional<Arrays> arrays;
    std::optional<VariantChecker> checker;
    bench.time_cases(
        variants,
        [&](const suite::Case& item, Candidate& candidate) {
          const Spec& spec = spec_for(item);
          if (!arrays) {
            bench.run_as("fill", "warpgauge", candidate.row,
                         [&] { arrays.emplace(spec, worker.settings().seed.value_or(0)); });
          }
          if (!checker) checker.emplace(bench, builds, *arrays);
          checker->prepare(spec, candidate);
        },
        [&](Benchmark& row) { checker->review(row); });
  }
}

}  // namespace wg::workloads::kernel
