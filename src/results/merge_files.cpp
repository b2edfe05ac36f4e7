#include "results/merge_files.hpp"

#include "base/error.hpp"
#include "base/format.hpp"
#include "model/result_json.hpp"
#include "results/load.hpp"

namespace wg::results {
namespace {

// A shard that never wrote a file is a gap that the others' plan can name. Without a plan it is an error.
std::vector<Part> load_parts(const std::vector<Path>& files, std::vector<std::string>& warnings) {
  std::vector<Part> parts;
  std::vector<Path> absent;
  for (const Path& file : files) {
    if (file == "-" || std::filesystem::exists(file)) {
      parts.push_back({file, load_run(file, Samples::kKeep)});
    } else {
      absent.push_back(file);
    }
  }
  if (!absent.empty() && (parts.empty() || !parts.front().results.shard)) {
    throw Error(wg::format("there is no {}", absent.front().string()), "Give the folders that 'run --out DIR' wrote.");
  }
  for (const Path& file : absent) warnings.push_back(wg::format("there is no {}", file.string()));
  return parts;
}

}  // namespace

std::vector<Path> results_under(const Path& path) {
  if (!is_folder(path)) return {path};
  for (const std::string_view pattern : {"shard-*", "", "*"}) {
    std::vector<Path> files;
    for (const Path& folder : pattern.empty() ? std::vector{path} : list_folder(path, pattern)) {
      if (is_file(folder / kResultsFileName)) files.push_back(folder / kResultsFileName);
    }
    if (!files.empty()) return files;
  }
  return {path / kResultsFileName};
}

Merged merge_files(const std::vector<Path>& files, const std::optional<Path>& out) {
  std::vector<std::string> warnings;
  std::vector<Part> parts = load_parts(files, warnings);
  if (out) {
    // Parts that do not belong together are refused before any file is copied.
    check_parts(parts);
    for (Part& part : parts) {
      if (is_same_file(part.file, *out / kResultsFileName)) {
        throw Error(wg::format("--out would overwrite {}", part.file.string()), "Give another folder.");
      }
      move_artifacts(part, *out, warnings);
    }
  }
  Merged merged = merge(std::move(parts));
  if (out) write_file(*out / kResultsFileName, results_text(merged.results));
  merged.warnings.insert(merged.warnings.end(), warnings.begin(), warnings.end());
  return merged;
}

}  // namespace wg::results
