#include "analysis/xla_device_stats.hpp"
#include "base/format.hpp"
#include "base/input.hpp"
#include "base/process.hpp"
#include "base/terminal.hpp"
#include "base/wire.hpp"
#include "cli/commands/xla_names.hpp"
#include "cli/framework/commands.hpp"
#include "hlo/cost/compute_cost.hpp"
#include "workloads/hlo/stablehlo.hpp"

namespace wg::cli {
namespace {

constexpr std::string_view kGroup = "xla ";
constexpr std::string_view kLinksCommand = "xla links";

Path input_of(const Arguments& arguments) {
  Path path = arguments.text("input").value_or("");
  if (path.empty()) throw Error("there is no input", "Give it with --input=FILE.");
  return path;
}

int run_compute_cost(const Arguments& arguments) {
  for (const auto& module : workloads::read_as_hlo(input_of(arguments), std::nullopt).modules) {
    for (const std::string& note : hlo::skipped_attribute_notes(*module)) print_warning(note);
    print(hlo::compute_cost_text(*module, arguments.enabled("gpu"), arguments.enabled("all")));
  }
  return kExitOk;
}

analysis::XlaDeviceStats read_stats(const Arguments& arguments) {
  Input input(input_of(arguments));
  try {
    return analysis::xla_device_stats(input.read_all());
  } catch (const wire::Malformed&) {
    throw Error(wg::format("{} is not a whole XSpace", input.name()),
                "Check the file; 'warpgauge stats' reads other kinds of trace too.");
  }
}

std::string device_time_lines(double device_us, double memcpy_us) {
  return wg::format("Device Time: {:.2f} us\nDevice Memcpy Time: {:.2f} us\n", device_us, memcpy_us);
}

int run_get_device_stats(const Arguments& arguments) {
  const analysis::XlaDeviceStats stats = read_stats(arguments);
  if (!stats.first_gpu_us) print_warning("the trace has no /device:GPU:0, so these zeros measure nothing");
  print(device_time_lines(stats.first_gpu_us.value_or(0), stats.first_gpu_memcpy_us));
  return kExitOk;
}

int run_compute_xspace_stats(const Arguments& arguments) {
  if (!arguments.has("device_type"))
    throw Error("there is no device type", "Add --device_type=GPU or --device_type=CPU.");
  const analysis::XlaDeviceStats stats = read_stats(arguments);
  if (arguments.text("device_type") == "CPU") {
    print(wg::format("CPU Time: {:.2f} us\nWall Time: {:.2f} us\n", stats.cpu_us, stats.host_wall_us));
    return kExitOk;
  }
  if (stats.gpus == 0) print_warning("the trace has no work on a GPU, so these zeros measure nothing");
  if (!stats.peak_memory_bytes)
    print_warning("the trace has no events of a GPU's allocator, so the peak memory is not known");
  print(device_time_lines(stats.device_us, stats.memcpy_us) +
        wg::format("Peak Memory: {} bytes\nHost Wall Time: {:.2f} us\nGPU Wall Time: {:.2f} us\n",
                   stats.peak_memory_bytes.value_or(0), stats.host_wall_us, stats.gpu_wall_us));
  return kExitOk;
}

int run_links(const Arguments& arguments) {
  const Path folder = arguments.operands[0];
  make_folders(folder);
  std::vector<std::string_view> names;
  for (const Command& command : all_commands()) {
    if (command.name.starts_with(kGroup) && command.name != kLinksCommand)
      names.push_back(command.name.substr(kGroup.size()));
  }
  names.insert(names.end(), kGpuBuildsOfTools.begin(), kGpuBuildsOfTools.end());
  for (const std::string_view name : names) {
    const Path link = folder / name;
    std::error_code fault;
    if (!is_same_file(link, own_executable())) std::filesystem::create_symlink(own_executable(), link, fault);
    if (fault)
      throw Error(wg::format("cannot create {}: {}", link.string(), fault.message()),
                  "Move what is there, or choose another folder.");
    print(link.string() + "\n");
  }
  return kExitOk;
}

Option input_option(Content content) {
  return {.name = "input", .value_name = "FILE", .help = "What to read", .use = Use::kInput, .holds = {content}};
}

}  // namespace

Command xla_compute_cost_command() {
  return {.name = "xla compute_cost",
          .summary = "Print a module's cost, as XLA's tool does",
          .open_prefix = "--xla_",
          .options = {input_option(Content::kModule),
                      {"format",
                       "FORMAT",
                       "Not needed, since formats are recognised by content",
                       "",
                       {"hlo", "txt", "pb", "pbtxt", "stablehlo", "mhlo"}},
                      {"gpu", "", "Use XLA's GPU analysis"},
                      {"all", "", "List every instruction first"}},
          .examples = {"warpgauge xla compute_cost --input=module.hlo --format=hlo --gpu"},
          .run = run_compute_cost};
}

Command xla_get_device_stats_command() {
  return {.name = "xla get_device_stats_main",
          .summary = "Print the first GPU's time in an XSpace, as XLA's tool does",
          .open_prefix = "--xla_",
          .options = {input_option(Content::kTrace)},
          .examples = {"warpgauge xla get_device_stats_main --input=xspace.pb"},
          .run = run_get_device_stats};
}

Command xla_compute_xspace_stats_command() {
  return {.name = "xla compute_xspace_stats_main",
          .summary = "Print an XSpace's totals, as XLA's tool does",
          .open_prefix = "--xla_",
          .options = {input_option(Content::kTrace), {"device_type", "", "Whose time to add up", "", {"GPU", "CPU"}}},
          .examples = {"warpgauge xla compute_xspace_stats_main --input=xspace.pb --device_type=GPU"},
          .run = run_compute_xspace_stats};
}

Command xla_links_command() {
  return {.name = kLinksCommand,
          .summary = "Make links with the names of XLA's tools, for existing scripts",
          .operands = "DIR",
          .min_operands = 1,
          .max_operands = 1,
          .examples = {"warpgauge xla links bin"},
          .run = run_links};
}

}  // namespace wg::cli
