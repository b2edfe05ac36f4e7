#include "workloads/hlo/launch_plan.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/input.hpp"
#include "base/text.hpp"
#include "hlo/cost/config.hpp"
#include "hlo/devices.hpp"
#include "hlo/dump_folder.hpp"
#include "hlo/module_file.hpp"
#include "hlo/partitioning.hpp"
#include "hlo/rewrite.hpp"
#include "python/python.hpp"
#include "workloads/hlo/runtimes.hpp"

namespace wg::workloads {
namespace {

bool has_gpu_config(const hlo::Instruction& instruction) {
  return contains(instruction.backend_config(), "operation_queue_id") ||
         contains(instruction.backend_config(), "fusion_backend_config");
}

// JAX asks for column-major arguments now and then. Tiles are a TPU's, and mean nothing here.
bool states_own_layouts(const hlo::Module& module) {
  std::vector<const hlo::Shape*> arrays = leaves_of(*module.result_shape);
  for (const hlo::Shape* parameter : module.parameter_shapes)
    std::ranges::copy(leaves_of(*parameter), std::back_inserter(arrays));
  const auto is_reordered = [](const hlo::Shape* array) {
    return !std::ranges::is_sorted(array->minor_to_major, std::greater());
  };
  const auto is_tiled = [](const hlo::Shape* array) { return array->layout.has(hlo::layout_field::kTiles); };
  return std::ranges::any_of(arrays, is_reordered) && std::ranges::none_of(arrays, is_tiled);
}

void choose_passes(const hlo::Module& module, suite::Passes passes, LaunchPlan& plan) {
  plan.options.backend_only = passes == suite::Passes::kNone || (passes == suite::Passes::kAuto && module.is_scheduled);
  plan.is_partitioned = plan.options.partitions > 1 && plan.options.backend_only;
  if (plan.options.partitions > 1 && !plan.is_partitioned && has_been_partitioned(module)) {
    plan.is_partitioned = true;
    plan.options.overrides["xla_disable_hlo_passes"] = "spmd-partitioner";
    plan.notes.emplace_back("the module is partitioned already, so each device runs it as it is written");
  }
  if (plan.options.backend_only || plan.is_partitioned || (plan.options.partitions == 1 && states_own_layouts(module)))
    keep_layouts(module, plan);
  if (passes == suite::Passes::kAuto && module.is_scheduled) plan.notes.emplace_back(kPassesSkippedNote);
}

std::vector<std::string> adapt(hlo::Module& module, suite::Passes passes, DeviceKind device) {
  std::vector<std::string> notes;
  hlo::remove_uncalled_computations(module);
  if (const int64_t calls = hlo::drop_python_callbacks(module); calls > 0) {
    notes.push_back(wg::format("without {} to Python, such as jax.debug.print, and whatever is computed only for that",
                               plural(calls, "call")));
  }
  const bool is_foreign = optimized_for(module).value_or(device) != device;
  // A dump from the middle of the GPU's passes has no schedule yet, but configurations that the CPU refuses.
  const bool is_optimized =
      module.is_scheduled || (device == DeviceKind::kCpu && any_instruction(module, has_gpu_config));
  const bool runs_as_it_is = !is_foreign && keeps_schedules(device);
  if (passes == suite::Passes::kNone && !keeps_schedules(device))
    throw Error("jaxlib cannot skip XLA's passes on a CPU", "Leave the passes at 'auto', or use the plugin.");
  if (is_optimized && (passes == suite::Passes::kAll || (passes == suite::Passes::kAuto && !runs_as_it_is))) {
    if (module.is_scheduled && hlo::devices_needed(module).partitions > 1 && !has_been_partitioned(module)) {
      throw Error(
          wg::format("the module is partitioned and optimised{}, and XLA cannot do that twice",
                     is_foreign ? " for another kind of device" : ""),
          "Run it as it is on the kind of device that it is for, or give the dump from before the optimisations.");
    }
    hlo::make_portable(module);
    notes.emplace_back("the module's fusions and schedule are undone, and XLA optimises it again");
  }
  if (device == DeviceKind::kCpu && hlo::remove_memory_placement(module))
    notes.emplace_back("moves to and from host memory are plain copies on a CPU");
  if (device == DeviceKind::kCpu && hlo::fix_rng_seed(module)) notes.emplace_back("GetRngSeed gives 0 on a CPU");
  if (hlo::fix_dynamic_parameters(module)) notes.emplace_back("arguments with dynamic sizes are taken at their bounds");
  if (hlo::flatten_result(module)) notes.emplace_back("the result's nested tuples are flattened");
  return notes;
}

// Text with an attribute that we do not know becomes XLA's proto of it, in which unknown fields pass through.
std::shared_ptr<hlo::Module> with_every_attribute(const hlo::ModuleFile& file, std::shared_ptr<hlo::Module> ours,
                                                  const Translate& translate) {
  const bool is_whole =
      std::ranges::none_of(ours->skipped, [](const auto& skipped) { return skipped.refusal.has_value(); });
  std::shared_ptr<hlo::Module> parsed = is_whole || file.modules.size() > 1 ? nullptr : translate(file);
  if (!parsed) return ours;
  parsed->replicas = ours->replicas;
  parsed->partitions = ours->partitions;
  parsed->alias_passthrough_params = ours->alias_passthrough_params;
  parsed->propagate_sharding_to_parameters = ours->propagate_sharding_to_parameters;
  parsed->propagate_sharding_to_output = ours->propagate_sharding_to_output;
  return parsed;
}

bool has_named_shardings(const hlo::Program& program) {
  const auto names_axes = [](const hlo::Instruction& instruction) {
    return instruction.fields.has({hlo::instruction_field::kSharding, hlo::sharding_field::kNamed});
  };
  return program.module && any_instruction(*program.module, names_axes) && !has_been_partitioned(*program.module);
}

bool uses_shardy(const hlo::Program& program) {
  // An older plugin's Shardy refuses them, while its GSPMD takes their tiles.
  if (python::is_running() && has_named_shardings(program)) return true;
  // In bytecode the dialect's name stands alone, between zero bytes.
  return contains(program.code, "sdy.") ||
         (program.format == "mlir" && contains(program.code, std::string_view("\0sdy\0", 5)));
}

bool has_shardings(const hlo::Program& program) {
  return uses_shardy(program) || contains(program.code, "mhlo.sharding");
}

hlo::Program load_from_dump(const Path& folder, suite::HloOptions options, DeviceKind device,
                            const Translate& translate) {
  const hlo::DumpFolder dump = hlo::modules_by_cost(folder);
  const std::optional<std::string> choice = std::exchange(options.module, {});
  const Path file = dump.choose(choice);
  hlo::Program program = load_for_device(file, options, device, translate);
  const std::vector<std::string> warnings = dump.warnings_for(choice);
  program.notes.insert(program.notes.begin(), warnings.begin(), warnings.end());
  program.notes.insert(
      program.notes.begin(),
      wg::format("this is {}, {} of the folder's {}; 'warpgauge cost' lists them", file.filename().string(),
                 choice ? "one" : "the costliest", plural(std::ssize(dump.modules), "module")));
  return program;
}

void fill_devices(const hlo::Program& program, int64_t devices, LaunchPlan& plan) {
  const int64_t needed = plan.devices();
  const std::string shape =
      wg::format("{} x {}", plural(plan.options.replicas, "replica"), plural(plan.options.partitions, "partition"));
  if (devices < needed) {
    throw Error(wg::format("the module needs {} devices ({}), and --devices gives it {}", needed, shape, devices),
                wg::format("Use --devices {}{}.", needed,
                           can_run_unsharded(program) ? ", or --unsharded to run the whole of it on one" : ""));
  }
  if (devices == needed) return;
  // Groups that list their devices, and shapes that depend on their number, do not stretch.
  const auto is_fixed = [](const hlo::Instruction& instruction) {
    return instruction.family() == hlo::Family::kCollective &&
           instruction.fields.has({hlo::instruction_field::kDeviceList, 1});
  };
  if (devices % needed != 0 || plan.options.replicas > 1 ||
      (program.module && (any_instruction(*program.module, is_fixed) || (needed > 1 && !can_run_unsharded(program))))) {
    plan.notes.push_back(
        wg::format("the module is for {} ({}), so it uses only those", plural(needed, "device"), shape));
    return;
  }
  plan.options.replicas = devices / needed;
}

}  // namespace

std::optional<DeviceKind> optimized_for(const hlo::Module& module) {
  const auto marks_gpu = [](const hlo::Instruction& instruction) {
    return has_gpu_config(instruction) || instruction.target().starts_with("__cu") ||
           instruction.fields.text(hlo::instruction_field::kFusionKind) == "kInput";
  };
  const auto marks_cpu = [](const hlo::Instruction& instruction) {
    return contains(instruction.backend_config(), "outer_dimension_partitions") ||
           contains(instruction.backend_config(), "__ynn") || contains(instruction.backend_config(), "__xnn") ||
           instruction.target().starts_with("__onednn");
  };
  const bool has_fingerprint =
      contains(module.fields.text(hlo::module_field::kFrontendAttributes), "fingerprint_before_lhs");
  if (has_fingerprint || any_instruction(module, marks_gpu)) return DeviceKind::kGpu;
  return any_instruction(module, marks_cpu) ? std::optional(DeviceKind::kCpu) : std::nullopt;
}

LaunchPlan own_plan(const hlo::Program& program) {
  LaunchPlan plan;
  device::CompileOptions& options = plan.options;
  if (program.module) {
    const hlo::Signature signature = hlo::signature_of(*program.module);
    options.replicas = signature.replicas;
    options.partitions = signature.partitions;
    options.tupled_arguments = signature.tupled_arguments;
    options.alias_passthrough_params = program.module->alias_passthrough_params;
    options.propagate_to_parameters = program.module->propagate_sharding_to_parameters;
    options.propagate_to_output = program.module->propagate_sharding_to_output;
    for (const hlo::Fields donor : program.module->fields.messages({hlo::module_field::kDonors, 1})) {
      if (!signature.tupled_arguments) options.donors.push_back(donor.integer(1));
    }
  } else {
    const hlo::Config attributes(std::string_view(program.code).substr(0, program.code.find("func.func")));
    const auto count = [&](std::string_view key) {
      return std::clamp<int64_t>(attributes[key].integer().value_or(1), 1, hlo::kMaxDevices);
    };
    options.replicas = count("mhlo.num_replicas");
    options.partitions = std::max(count("mhlo.num_partitions"), hlo::largest_shardy_mesh(program.code));
  }
  options.spmd = options.partitions > 1;
  options.shardy = uses_shardy(program);
  return plan;
}

void keep_layouts(const hlo::Module& module, LaunchPlan& plan) {
  const auto encoded = [](const hlo::Shape& shape) {
    wire::Writer out;
    write_shape(out, shape);
    return out.take();
  };
  plan.options.argument_layouts.clear();
  for (const hlo::Shape* shape : module.parameter_shapes) plan.options.argument_layouts.push_back(encoded(*shape));
  plan.options.result_layout = encoded(*module.result_shape);
}

bool can_run_unsharded(const hlo::Program& program) {
  constexpr std::string_view kPerDeviceWork[] = {"manual", "SPMDFullToShardShape", "GlobalToLocalShape"};
  if (!program.module)
    return std::ranges::none_of(kPerDeviceWork, [&](std::string_view mark) { return contains(program.code, mark); });
  if (program.module->is_scheduled || has_been_partitioned(*program.module)) return false;
  return !any_instruction(*program.module, [&](const hlo::Instruction& instruction) {
    return instruction.family() == hlo::Family::kCollective || instruction.opcode == hlo::Opcode::kPartitionId ||
           instruction.opcode == hlo::Opcode::kReplicaId ||
           std::ranges::any_of(kPerDeviceWork,
                               [&](std::string_view mark) { return instruction.target().ends_with(mark); });
  });
}

hlo::Program load_for_device(const Path& path, const suite::HloOptions& options, DeviceKind device,
                             const Translate& translate) {
  if (is_folder(path)) return load_from_dump(path, options, device, translate);
  const auto adapted = [&](const std::shared_ptr<hlo::Module>& module) {
    const std::vector<std::string> notes = adapt(*module, options.passes.value_or(suite::Passes::kAuto), device);
    hlo::Program program = hlo::program_of(module);
    program.notes.insert(program.notes.end(), notes.begin(), notes.end());
    return program;
  };
  const hlo::ModuleFile file = hlo::read_module_file(path);
  if (!file.modules.empty())
    return adapted(with_every_attribute(file, hlo::choose_module(file, options.module), translate));
  hlo::Program program = hlo::load_program(path);
  const LaunchPlan stated = own_plan(program);
  const bool may_be_sharded = looks_like_text(program.code) ? stated.options.partitions > 1 : has_shardings(program);
  const bool calls_python = hlo::may_call_python(program.code);
  const std::shared_ptr<hlo::Module> module = may_be_sharded || calls_python ? translate(file) : nullptr;
  if (!module) return program;
  module->replicas = stated.options.replicas;
  module->partitions = stated.options.partitions;
  if (!calls_python) {
    program.module = module;
    return program;
  }
  hlo::Program rewritten = adapted(module);
  rewritten.hash = program.hash;
  return rewritten;
}

LaunchPlan plan_launch(const hlo::Program& program, const suite::HloOptions& options, int64_t ranks) {
  if (const hlo::Instruction* transfer = program.module ? hlo::find_host_transfer(*program.module) : nullptr) {
    throw Error(wg::format("the {} '{}' would wait for a program on the host", transfer->opcode_name(), transfer->name),
                "Make its data a parameter or a result. 'warpgauge xla hlo_runner_main' replaces infeeds with zeros.");
  }
  LaunchPlan plan = own_plan(program);
  if (options.unsharded.value_or(false) && plan.devices() > 1) {
    if (!can_run_unsharded(program)) {
      throw Error("the module has collectives or code written for one device of several, so it cannot run unsharded",
                  wg::format("Run it on its {} devices.", plan.devices()));
    }
    plan.options.replicas = plan.options.partitions = 1;
    plan.options.spmd = false;
  }
  if (plan.options.spmd && !plan.options.shardy && has_named_shardings(program))
    plan.notes.emplace_back("GSPMD partitions the module; with the runtime 'jax' Shardy does, as in JAX");
  // JAX leaves to Shardy the shardings that it does not state. Replicated results would cost collectives that its own
  // run does not have.
  if (plan.options.shardy && plan.options.spmd && plan.options.propagate_to_output.empty())
    plan.options.propagate_to_output = {1};
  if (options.devices || plan.devices() < ranks) fill_devices(program, options.devices.value_or(ranks), plan);
  if (plan.devices() % ranks != 0) {
    throw Error(wg::format("the module runs on {}, which {} ranks cannot share equally",
                           plural(plan.devices(), "device"), ranks),
                "Start a number of ranks that divides that.");
  }
  if (program.module) choose_passes(*program.module, options.passes.value_or(suite::Passes::kAuto), plan);
  return plan;
}

}  // namespace wg::workloads
