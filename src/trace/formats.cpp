#include "trace/formats.hpp"

#include <map>
#include <set>

#include "base/format.hpp"
#include "base/text.hpp"
#include "trace/kineto_reader.hpp"
#include "trace/nsys_reader.hpp"
#include "trace/recording_format.hpp"
#include "trace/xspace_reader.hpp"

namespace wg::trace {
namespace {

constexpr size_t kPeekBytes = 1 << 16;
constexpr int kDeepestFolder = 6;

// Each reader deals with an archive that is cut short in its own way, so this takes as much as there is.
std::string_view start_of(Input& input) {
  for (size_t size = kPeekBytes;; size /= 2) {
    try {
      return input.peek(size);
    } catch (const TruncatedInput&) {
      if (size == 1) throw;
    }
  }
}

// In a folder a file must show more: logs hold other JSON, databases and protobufs.
std::optional<Format> sure_format_of(const Path& path) {
  try {
    Input input(path);
    const std::optional<Format> format = format_of(input);
    const std::string_view start = start_of(input);
    const auto has_any = [&](std::initializer_list<std::string_view> marks) {
      return std::ranges::any_of(marks, [&](std::string_view mark) { return contains(start, mark); });
    };
    if (format == Format::kKineto && !has_any({"\"traceEvents\"", "\"deviceProperties\""})) return std::nullopt;
    if (format == Format::kNsysExport && !has_any({"StringIds", "CUPTI_ACTIVITY_KIND"})) return std::nullopt;
    if (format == Format::kXSpace && !has_any({"/device:", "/host:", "Task Environment"})) return std::nullopt;
    return format;
  } catch (const Error&) {
    // Skipping a damaged rank would give a wrong total that looks right.
    const std::string name = path.filename();
    if (contains(name, ".json") || contains(name, ".pb") || contains(name, ".sqlite")) throw;
    return std::nullopt;
  }
}

void collect(const Path& folder, int depth, std::set<Path>& seen, std::map<Format, std::vector<Path>>& found) {
  std::vector<Path> folders;
  for (const Path& entry : list_folder(folder)) {
    std::error_code failure;
    if (entry.filename().string().starts_with('.') || !seen.insert(std::filesystem::canonical(entry, failure)).second)
      continue;
    if (is_folder(entry) && depth < kDeepestFolder) folders.push_back(entry);
    if (const auto format = is_file(entry) ? sure_format_of(entry) : std::nullopt) found[*format].push_back(entry);
  }
  for (const Path& inner : folders) collect(inner, depth + 1, seen, found);
}

auto modified(const Path& path) {
  std::error_code ignored;
  return std::filesystem::last_write_time(path, ignored);
}

void keep_latest_run(FoundTraces& traces) {
  const auto is_in_run = [&](const Path& file) {
    return traces.format == Format::kRecording || file.parent_path().parent_path().filename() == "profile";
  };
  if (!std::ranges::all_of(traces.files, is_in_run)) return;
  // XProf's runs are named by date; copying a folder loses the files' times.
  const auto age = [&](const Path& file) {
    return std::tuple(traces.format == Format::kRecording ? modified(file) : std::filesystem::file_time_type(),
                      file.parent_path().filename());
  };
  const Path latest = std::ranges::max(traces.files, {}, age).parent_path();
  if (std::erase_if(traces.files,
                    [&](const Path& file) { return file.parent_path().filename() != latest.filename(); }) > 0) {
    traces.notes.push_back(wg::format("The folder holds several runs. This is the latest, {}.", latest.string()));
  }
}

}  // namespace

std::optional<Format> format_of(Input& input) {
  const std::string_view start = start_of(input);
  if (start.starts_with(recording::kMagicStart)) return Format::kRecording;
  if (looks_like_sqlite(start)) return Format::kNsysExport;
  if (start.starts_with("NVIDIA Tegra Profiler Report")) return Format::kNsysReport;
  if (looks_like_json(start)) return Format::kKineto;
  if (!looks_like_text(start) && looks_like_xspace(start)) return Format::kXSpace;
  return contains(input.name(), ".nsys-rep") || input.name().ends_with(".qdrep") ? std::optional(Format::kNsysReport)
                                                                                 : std::nullopt;
}

FoundTraces find_traces(const Path& folder) {
  std::set<Path> seen;
  std::map<Format, std::vector<Path>> found;
  collect(folder, 0, seen, found);
  if (found.empty()) {
    throw Error(wg::format("there is no trace in {}", folder.string()),
                "Give an XSpace (*.xplane.pb), an export of Nsight Systems (*.sqlite) or PyTorch's JSON.");
  }
  const auto newest = [&](Format format) { return modified(std::ranges::max(found[format], {}, modified)); };
  // A recording's own files are left behind only if `trace` itself was killed.
  if (found.contains(Format::kRecording) && found.contains(Format::kXSpace) &&
      newest(Format::kXSpace) > newest(Format::kRecording)) {
    found.erase(Format::kRecording);
  }
  FoundTraces traces{found.begin()->first, found.begin()->second};
  const auto stem = [](const Path& file) { return file.parent_path() / split(file.filename().native(), '.')[0]; };
  int64_t passed_over = 0;
  for (const auto& [format, files] : found) {
    for (const Path& file : files) {
      if (std::ranges::any_of(traces.files, [&](const Path& taken) { return stem(taken) == stem(file); })) continue;
      if (format == Format::kNsysReport && traces.format == Format::kNsysExport) {
        traces.files.push_back(file);
      } else {
        ++passed_over;
      }
    }
  }
  if (passed_over > 0) {
    traces.notes.push_back(wg::format("Not read: {} in {} of another format. Name the files to read them.",
                                      plural(passed_over, "trace"), folder.string()));
  }
  keep_latest_run(traces);
  return traces;
}

}  // namespace wg::trace
