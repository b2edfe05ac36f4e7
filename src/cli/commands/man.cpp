#include "base/terminal.hpp"
#include "cli/framework/command.hpp"
#include "cli/framework/manual.hpp"

namespace wg::cli {
namespace {

ManualList value_list() {
  ManualList list{"Values", "Value"};
  for (const ValueKind& kind : value_kinds()) list.entries.push_back({kind.name, kind.meaning});
  return list;
}

ManualList status_list() {
  return {"Exit status",
          "Status",
          {{"0", "Fine"},
           {"1", "A benchmark failed or is slower, a culprit was found, or a log broke a limit"},
           {"2", "An error: bad usage, bad input or a missing prerequisite"},
           {"3", "Inconclusive: a comparison cannot tell, or --require-trusted got less"},
           {"128 + N", "Signal N ended it, as 130 for Ctrl-C, or 141 when the reader of its output has left"}},
          "A command that runs another returns that one's status."};
}

ManualList environment_list() {
  return {
      "Environment",
      "Variable",
      {{"WARPGAUGE_PLUGIN", "The default of --plugin"},
       {"WARPGAUGE_PYTHON", "The Python whose jaxlib runs modules (default: the first that has JAX)"},
       {"WARPGAUGE_HISTORY", "The default of --history"},
       {"WARPGAUGE_CACHE_DIR",
        "Where compiled kernels and build profiles are kept (default: $XDG_CACHE_HOME/warpgauge, or "
        "$HOME/.cache/warpgauge)"},
       {"WARPGAUGE_NO_COUNTERS", "If set, --explain leaves the GPU's counters alone"},
       {"WARPGAUGE_EXPLAIN_DIR", "A folder in which --explain keeps each launch and its code, for 'warpgauge explain'"},
       {"WARPGAUGE_BINARY, WARPGAUGE_LIBRARY",
        "For the Python package: the program and the library to use. A worker in Python takes that library too"},
       {"COLUMNS", "The width that tables must fit, even in a pipe or file"},
       {"NO_COLOR, TERM", "Any NO_COLOR turns colour off, and TERM=dumb also the lines that are redrawn"},
       {"TMPDIR", "Where temporary files go (default: /tmp)"},
       {"XLA_FLAGS", "Passed to XLA before a suite's flags and the command line's, and recorded in the results"},
       {"XLA_CLIENT_MEM_FRACTION", "The share of a GPU's memory that JAX's own client may take (default: 0.95)"},
       {"PJRT_NAMES_AND_LIBRARY_PATHS", "JAX's list of plugins, which comes before installed ones"},
       {"CUDA_VISIBLE_DEVICES", "The GPUs that may be used"},
       {"CUDA_HOME, CUDA_PATH, CUDA_ROOT, EBROOTCUDA, CUDATOOLKIT_HOME, NVHPC_CUDA_HOME, LD_LIBRARY_PATH",
        "Where CUDA is looked for first, in this order"},
       {"VIRTUAL_ENV, CONDA_PREFIX, PYTHONPATH, PATH",
        "Where Python packages with plugins, CUDA and CUTLASS are looked for"},
       {"CUTLASS_DIR, CUTLASS_PATH", "The default of --cutlass-dir"},
       {"NVCC_PREPEND_FLAGS, NVCC_APPEND_FLAGS", "Read by nvcc, so CUTLASS kernels are compiled anew when they change"},
       {"CUDA_INJECTION64_PATH, NVTX_INJECTION64_PATH",
        "Set by a profiler. Under one, kernels are timed with events and their phases get NVTX ranges"},
       {"MAX_JOBS, NVTE_BUILD_MAX_JOBS, CMAKE_BUILD_PARALLEL_LEVEL",
        "Raised by 'warpgauge build' for its command, unless one of them is set"},
       {"NVCC_THREADS", "Multiplies that MAX_JOBS, since vLLM divides by it"},
       {"OMPI_COMM_WORLD_RANK, OMPI_COMM_WORLD_SIZE, OMPI_COMM_WORLD_LOCAL_RANK, OMPI_COMM_WORLD_LOCAL_SIZE, PMI_RANK, "
        "PMI_SIZE, MPI_LOCALRANKID, MPI_LOCALNRANKS, SLURM_PROCID, SLURM_STEP_NUM_TASKS, SLURM_LOCALID, SLURM_NODEID, "
        "SLURM_STEP_TASKS_PER_NODE",
        "A launcher's, from which --distributed takes its rank"},
       {"SLURM_STEP_NODELIST, SLURM_JOB_NODELIST, OMPI_MCA_orte_hnp_uri, SLURM_JOB_ID, SLURM_STEP_ID, PMIX_NAMESPACE",
        "Give the default of --coordinator"},
       {"SLURM_GPUS_PER_TASK, SLURM_TRES_PER_TASK", "Show that each rank has GPUs of its own already"},
       {"SLURM_MEM_PER_NODE, SLURM_MEM_PER_CPU, SLURM_CPUS_ON_NODE, SLURM_MEM_PER_GPU, SLURM_GPUS_ON_NODE",
        "Limit the memory of a build"},
       {"SBATCH_PARTITION, SBATCH_GRES, SBATCH_GPUS, SBATCH_GPUS_PER_NODE, SBATCH_GPUS_PER_TASK",
        "Read by sbatch, so --slurm heeds them in choosing its default for --gres"},
       {"LD_PRELOAD, ASAN_OPTIONS", "Kept and added to by 'warpgauge build' for its command"},
       {"GITHUB_ACTIONS", "If set, CSV on standard output escapes what would start a workflow command"},
       {"GITHUB_SHA", "The commit to record outside a git checkout"},
       {"GITHUB_WORKSPACE", "The folder from which the paths of --github start (default: the current one)"}},
      "Other variables that start with WARPGAUGE_ pass between its own processes, and may change."};
}

int print_manual(const Arguments& arguments) {
  print(arguments.text("format") == "markdown" ? manual_as_markdown() : manual_as_roff());
  return kExitOk;
}

}  // namespace

std::vector<std::string_view> manual_introduction() {
  return {
      "Results go to standard output; progress and messages go to standard error. Colour and progress bars appear only "
      "on a terminal.",
      "An option's value follows it after a space or an equals sign. A switch also takes =true and =false. Of an "
      "option given twice the last counts, unless it may repeat. Every command takes --help, and 'warpgauge --version' "
      "prints the version."};
}

std::vector<ManualList> manual_lists() { return {value_list(), status_list(), environment_list()}; }

Command man_command() {
  return {.name = "man",
          .summary = "Print the manual page",
          .options = {{"format", "", "What to print", "roff", {"roff", "markdown"}}},
          .examples = {"warpgauge man | man -l -"},
          .run = print_manual};
}

}  // namespace wg::cli
