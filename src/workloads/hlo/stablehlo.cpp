#include "workloads/hlo/stablehlo.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "base/clock.hpp"
#include "base/format.hpp"
#include "base/process.hpp"
#include "base/terminal.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "device/discovery/jax_search.hpp"
#include "device/discovery/plugin_search.hpp"
#include "device/jaxlib/jax_client.hpp"
#include "hlo/dump_folder.hpp"
#include "hlo/proto/proto.hpp"
#include "workloads/hlo/hlo_kind.hpp"
#include "workloads/hlo/launch_plan.hpp"
#include "workloads/hlo/runtimes.hpp"

namespace wg::workloads {
namespace {

constexpr const char* kProgramFile = "program.mlir";
constexpr const char* kErrorFile = "error.txt";
constexpr int64_t kTimeoutNs = 600 * kSecond;

Path any_plugin(const std::string& file) {
  std::optional<Path> plugin;
  for (const DeviceKind device : {DeviceKind::kCpu, DeviceKind::kGpu})
    plugin = plugin ? plugin : device::find_plugin(device);
  if (plugin) return *plugin;
  throw Error(
      wg::format("{} is StableHLO, which only a PJRT plugin or jaxlib can read, and no plugin is installed", file),
      device::missing_plugin(DeviceKind::kCpu).remedy());
}

// Null until XLA has written all of it.
std::shared_ptr<hlo::Module> dumped_module(const Path& folder) {
  const std::vector<Path> dumps = list_folder(folder, "*.before_optimizations.hlo.pb");
  return dumps.empty() ? nullptr : hlo::read_proto(try_read_file(dumps[0]).value_or(""));
}

// The dump comes before the passes, which can take minutes or refuse a GPU's calls, so the rest is not waited for.
std::shared_ptr<hlo::Module> translate(const hlo::ModuleFile& file, const Path& plugin) {
  const TemporaryFolder folder;
  write_file(folder.path() / kProgramFile, file.stablehlo);
  const Descriptor nowhere = open_file("/dev/null", O_WRONLY);
  Child child({.arguments = {own_executable(), std::string(kStableHloCommand), plugin, folder.path()},
               .environment = {{"XLA_FLAGS", std::nullopt}},
               .descriptors = {{STDOUT_FILENO, nowhere.get()}, {STDERR_FILENO, nowhere.get()}},
               .isolated = true});
  for (const int64_t start_ns = now_ns(); now_ns() - start_ns < kTimeoutNs; sleep_ns(10 * kMillisecond)) {
    const std::optional<ExitStatus> status = child.try_wait();
    if (std::shared_ptr<hlo::Module> module = dumped_module(folder.path())) return module;
    if (!status) continue;
    const std::string reason = try_read_file(folder.path() / kErrorFile).value_or("it " + status->describe());
    throw Error(
        wg::format("{} cannot read {}: {}", plugin.filename().string(), file.name, shorten(trim(reason), 1000)),
        "If the StableHLO is newer than the plugin, give a newer one with --plugin, or give the module as HLO.");
  }
  throw Error(wg::format("the plugin took more than {} to read {}", format_duration(kTimeoutNs), file.name),
              "Give the module as HLO.");
}

// Without an interpreter, in this process.
std::shared_ptr<hlo::Module> translate_with_jax(const hlo::ModuleFile& file, const Path& interpreter = {}) {
  try {
    std::string proto = file.modules.empty() ? device::hlo_proto_of("mlir", file.stablehlo, interpreter)
                                             : device::hlo_proto_of("hlo", *file.modules[0]->source, interpreter);
    if (auto module = hlo::read_proto(std::move(proto))) return module;
    throw Error("it gives no module");
  } catch (const Error& error) {
    throw Error(wg::format("jaxlib cannot read {}: {}", file.name, shorten(error.what(), 1000)));
  }
}

std::shared_ptr<hlo::Module> translate_with_any(const hlo::ModuleFile& file) {
  try {
    return translate(file, any_plugin(file.name));
  } catch (const Error& refusal) {
    const std::optional<device::Jax>& jax = device::find_jax(DeviceKind::kCpu);
    if (!jax) {
      throw Error(refusal.what(), wg::format("{} jaxlib reads what its JAX writes: {}", refusal.remedy(),
                                             device::command_to_install_jax(DeviceKind::kCpu)));
    }
    try {
      return translate_with_jax(file, jax->interpreter);
    } catch (const Error& error) {
      throw Error(wg::format("{}\n{}", refusal.what(), error.what()), refusal.remedy());
    }
  }
}

}  // namespace

hlo::ModuleFile read_as_hlo(const Path& path, const std::optional<Path>& plugin) {
  hlo::ModuleFile file = hlo::read_module_file(path);
  const std::optional<Path> given = plugin ? plugin : device::plugin_from_environment();
  if (file.modules.empty()) file.modules = {given ? translate(file, *given) : translate_with_any(file)};
  return file;
}

std::shared_ptr<hlo::Module> read_compiled_module(Path path, std::optional<std::string> choice,
                                                  const std::optional<Path>& plugin) {
  if (is_folder(path)) {
    const hlo::DumpFolder dump = hlo::modules_by_cost(path);
    for (const std::string& warning : dump.warnings_for(choice)) print_warning(warning);
    path = hlo::optimized_dump_beside(dump.choose(std::exchange(choice, {})));
    print_note(wg::format("Taking {}.", path.string()));
  }
  std::shared_ptr<hlo::Module> module = hlo::choose_module(read_as_hlo(path, plugin), choice);
  for (const std::string& note : hlo::skipped_attribute_notes(*module)) print_warning(note);
  return module;
}

hlo::Program load_in_worker(const worker::Worker& worker, const suite::HloOptions& options, DeviceKind device) {
  return load_for_device(hlo_spec_of(worker.job().cases.at(0)).file, options, device, [&](const hlo::ModuleFile& file) {
    std::shared_ptr<hlo::Module> module;
    worker.try_runtime([&] {
      // A plugin reads no text, so this throws the attribute's refusal.
      if (!python::is_running() && !file.modules.empty()) hlo::program_of(file.modules[0]);
      module = python::is_running() ? translate_with_jax(file) : translate(file, worker.request().plugin);
    });
    return module;
  });
}

hlo::Program load_before_run(const Path& path, const suite::HloOptions& options) {
  return load_for_device(path, options, DeviceKind::kCpu,
                         [&](const hlo::ModuleFile& file) -> std::shared_ptr<hlo::Module> {
                           if (file.modules.empty() || options.runtime == suite::Runtime::kPlugin) return nullptr;
                           const std::optional<device::Jax>& jax = device::find_jax(DeviceKind::kCpu);
                           try {
                             return jax ? translate_with_jax(file, jax->interpreter) : nullptr;
                           } catch (const Error&) {
                             // Our own message names the line.
                             return nullptr;
                           }
                         });
}

void dump_stablehlo(const Path& plugin, const Path& folder) {
  try {
    const hlo::Program program = hlo::load_program(folder / kProgramFile);
    // One device is enough to translate for, and keeps the shapes whole.
    device::CompileOptions options;
    options.shardy = own_plan(program).options.shardy;
    options.overrides = {{"xla_dump_to", folder}, {"xla_dump_hlo_as_proto", "true"}};
    open_client(device::PjrtPlugin(plugin), 1)->compile(program.format, program.code, options);
  } catch (const Error& error) {
    write_file(folder / kErrorFile, error.what());
  }
  _exit(0);
}

}  // namespace wg::workloads
