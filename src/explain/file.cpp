#include "explain/file.hpp"

#include <algorithm>
#include <set>
#include <span>

#include "base/demangle.hpp"
#include "base/format.hpp"
#include "base/input.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "explain/kernel.hpp"
#include "explain/recording.hpp"
#include "sass/disassembler.hpp"

namespace wg::explain {
namespace {

constexpr int kVolta = 70;
// For one run of the disassembler, whose whole listing is held in memory.
constexpr size_t kKernelsAtOnce = 128;

struct CubinFile {
  Path path;
  sass::Cubin cubin;
};

// Runs `work`, and puts the file's name before what it throws.
auto naming(const std::string& name, const auto& work) {
  try {
    return work();
  } catch (const Error& error) {
    throw Error(wg::format("{}: {}", name, error.what()), error.remedy());
  }
}

Explanation explain_recording(Input& input, const Path& path, const Path& folder) {
  const Recording recording = read_recording(input.read_all(), input.name());
  const Observation& launch = recording.observation;
  std::optional<sass::Kernel> code;
  if (recording.cubin) {
    Input stored(path.parent_path() / *recording.cubin);
    const std::string bytes = stored.read_all();
    write_file(folder / "cubin", bytes);
    code = naming(stored.name(),
                  [&] { return sass::disassemble_one(folder / "cubin", sass::read_cubin(bytes), launch.symbol); });
  }
  return {{explain_launch(launch, code ? &*code : nullptr, recording.card, {1, launch.time_ns}).explanation}};
}

std::vector<CubinFile> cubins_in(Input& input, const Path& path, const Path& folder) {
  const std::string start(input.peek(4096));
  if (!sass::is_elf(start) && !sass::is_fat_binary(start) && !start.starts_with("!<arch>")) {
    throw Error(
        wg::format("{} {}", input.name(), start.empty() ? "is empty" : "is not a cubin, an object or a library"),
        "Compile CUDA or PTX with 'nvcc -cubin -lineinfo -arch=sm_90' first. To explain a module or a suite as it "
        "runs, use 'warpgauge run --explain'.");
  }
  const Path file = input.plain_file_size() && path != "-" ? path : folder / "input";
  if (file != path) write_input(input, file);
  make_folders(folder / "cubins");
  std::vector<CubinFile> cubins;
  naming(input.name(), [&] {
    for (const Path& each : sass::is_cubin(start) ? std::vector{file} : sass::extract_cubins(file, folder / "cubins"))
      cubins.push_back({each, sass::read_cubin(Input(each).read_all())});
  });
  std::erase_if(cubins, [](const CubinFile& each) { return each.cubin.kernels.empty(); });
  if (cubins.empty()) {
    throw Error(wg::format("{} holds no machine code of a kernel", input.name()),
                "It may be cut short, or hold only device functions, or only PTX, which 'nvcc -arch=sm_90' compiles "
                "for a GPU.");
  }
  return cubins;
}

std::string architectures_text(const std::vector<CubinFile>& cubins) {
  std::set<int> numbers;
  for (const CubinFile& each : cubins) numbers.insert(each.cubin.architecture);
  std::vector<std::string> names;
  names.reserve(numbers.size());
  for (const int number : numbers) names.push_back(wg::format("sm_{}", number));
  return join(names, ", ");
}

void select(std::vector<CubinFile>& cubins, const Selection& selection, const std::string& name,
            Explanation& explanation) {
  const std::string present = architectures_text(cubins);
  if (selection.architecture)
    std::erase_if(cubins, [&](const CubinFile& each) { return each.cubin.architecture != selection.architecture; });
  if (cubins.empty())
    throw Error(wg::format("{} has no code for sm_{}", name, *selection.architecture),
                wg::format("It has machine code for {}.", present));
  if (std::erase_if(cubins, [](const CubinFile& each) { return each.cubin.architecture < kVolta; }) > 0)
    explanation.notes.emplace_back("code for GPUs before sm_70 was left out");
  if (cubins.empty())
    throw Error(wg::format("{} has code only for {}", name, present), "Compile it for sm_70 or later.");
  if (!selection.kernel) return;
  const auto is_left_out = [&](const sass::CubinKernel& kernel) {
    const std::string pattern = "*" + *selection.kernel + "*";
    return !glob_match(pattern, kernel.symbol) && !glob_match(pattern, demangle(kernel.symbol));
  };
  for (CubinFile& each : cubins) std::erase_if(each.cubin.kernels, is_left_out);
  std::erase_if(cubins, [](const CubinFile& each) { return each.cubin.kernels.empty(); });
  if (cubins.empty())
    throw Error(wg::format("no kernel of {} matches '{}'", name, *selection.kernel), "Give a part of its name.");
}

// Without times, the kinds that cost most where they occur come first.
auto place_in_list(const KernelExplanation& kernel) {
  constexpr std::string_view kKinds[] = {"spill", "no_tensor_cores", "f64", "low_occupancy", "narrow_loads"};
  const auto* kind = std::ranges::find(kKinds, kernel.findings.empty() ? "" : kernel.findings[0].kind);
  const bool spills_in_loop = kind == kKinds && kernel.code->at("local_in_loops") > 0;
  return std::tuple(!spills_in_loop, kind, std::string_view(kernel.name), kernel.architecture->size(),
                    std::string_view(*kernel.architecture));
}

}  // namespace

Explanation explain_file(const Path& path, const Selection& selection) {
  Input input(path);
  const TemporaryFolder folder;
  if (trim(input.peek(4096)).starts_with('{')) {
    if (selection.kernel || selection.architecture)
      throw Error(wg::format("{} is the recording of one launch", input.name()), "Leave out --filter and --arch.");
    return explain_recording(input, path, folder.path());
  }
  Explanation explanation;
  std::vector<CubinFile> cubins = cubins_in(input, path, folder.path());
  select(cubins, selection, input.name(), explanation);

  std::vector<std::pair<const CubinFile*, std::span<const sass::CubinKernel>>> batches;
  for (const CubinFile& each : cubins) {
    for (std::span left(each.cubin.kernels); !left.empty(); left = left.subspan(batches.back().second.size()))
      batches.emplace_back(&each, left.first(std::min(left.size(), kKernelsAtOnce)));
  }
  std::vector<std::vector<KernelExplanation>> explained(batches.size());
  parallel_for(batches.size(), [&](size_t i) {
    const auto& [file, wanted] = batches[i];
    naming(input.name(), [&] {
      for (const sass::Kernel& kernel : sass::disassemble(file->path, file->cubin, wanted))
        explained[i].push_back(explain_code(kernel));
    });
  });
  int64_t unread = 0;
  for (size_t i = 0; i < batches.size(); ++i) {
    unread += std::ssize(batches[i].second) - std::ssize(explained[i]);
    std::ranges::move(explained[i], std::back_inserter(explanation.kernels));
  }
  if (unread > 0)
    explanation.notes.push_back(wg::format("the disassembler showed no code for {}", plural(unread, "kernel")));
  std::ranges::stable_sort(explanation.kernels, {}, place_in_list);
  return explanation;
}

}  // namespace wg::explain
