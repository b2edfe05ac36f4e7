#include "suite/reader/suite.hpp"

#include <set>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "hlo/module_file.hpp"
#include "logs/framing/document.hpp"
#include "suite/reader/problems.hpp"
#include "workloads/hlo/hlo_kind.hpp"
#include "workloads/kind.hpp"

namespace wg::suite {
namespace {

constexpr size_t kMaxSuiteBytes = size_t{16} << 20;

const std::vector<std::string_view> kSharedKeys = {
    "tags",    "device",   "mode",      "cache",      "processes",         "timeout",
    "seed",    "max_time", "precision", "iterations", "warmup_iterations", "race",
    "problem", "explain"};

std::vector<std::string_view> operator+(std::vector<std::string_view> keys, const std::vector<std::string_view>& more) {
  for (const std::string_view key : more) {
    if (std::ranges::find(keys, key) == keys.end()) keys.push_back(key);
  }
  return keys;
}

std::vector<std::string_view> keys_of_any_kind() {
  std::vector<std::string_view> keys = kSharedKeys;
  for (const workloads::Kind& kind : workloads::all_kinds()) keys = std::move(keys) + kind.keys;
  return keys;
}

Settings read_settings(const SuiteValue& table) {
  Settings settings;
  if (const auto* value = table.find("mode")) settings.mode = value->as_enum<ModeChoice>();
  if (const auto* value = table.find("cache")) settings.cache = value->as_enum<Cache>();
  if (const auto* value = table.find("processes")) settings.processes = value->as_integer(1, kMaxProcesses);
  if (const auto* value = table.find("timeout")) settings.timeout_ns = value->as_duration_ns();
  if (const auto* value = table.find("seed")) settings.seed = value->as_integer();
  if (const auto* value = table.find("explain")) settings.explain = value->as_boolean();
  measure::Limits& limits = settings.limits;
  if (const auto* value = table.find("max_time")) limits.max_time_ns = value->as_duration_ns();
  if (const auto* value = table.find("precision")) limits.precision = value->read_with(parse_percentage);
  if (const auto* value = table.find("iterations")) limits.iterations = value->as_integer(1, kMaxIterations);
  if (const auto* value = table.find("warmup_iterations"))
    limits.warmup_iterations = value->as_integer(0, kMaxIterations);
  if (const auto* value = table.find("race")) limits.race = value->as_boolean();
  if (const auto* value = table.find("autotune_cache")) settings.autotune_cache = value->as_path();
  if (const auto* value = table.find("xla_flags")) {
    for (const SuiteValue* flags : value->as_list())
      std::ranges::move(flags->read_with(workloads::split_xla_flags), std::back_inserter(settings.xla_flags));
  }
  return settings;
}

// Flags and tags add up; everything else replaces what the job had.
void apply_table(const SuiteValue& table, Job& job) {
  job.settings.override_with(read_settings(table));
  if (const auto* tags = table.find("tags")) std::ranges::move(tags->as_words(), std::back_inserter(job.tags));
  if (const auto* device = table.find("device")) {
    job.only_on = device->as_word() == "auto" ? std::nullopt : std::optional(device->as_enum<DeviceKind>());
  }
}

const workloads::Kind& kind_of(const SuiteValue& entry) {
  std::vector<std::string> markers;
  for (const workloads::Kind& kind : workloads::all_kinds()) {
    if (entry.find(kind.marker) != nullptr) return kind;
    markers.push_back(wg::format("'{}'", kind.marker));
  }
  entry.allow_only(keys_of_any_kind() + std::vector<std::string_view>{"name"});
  throw entry.error("this benchmark names nothing to run", wg::format("Give it one of {}.", join(markers, ", ")));
}

// "model.hlo.gz" gives "model".
std::string name_from_file(Path file) {
  for (const char* ending : {".gz", ".zst", ".txt", ".pb", ".hlo", ".mlir", ".mlirbc", ".stablehlo"}) {
    if (file.extension() == ending) file.replace_extension();
  }
  return file.filename();
}

// With the defaults of the kind's own keys.
SuiteValue completed(SuiteValue entry, const workloads::Kind& kind, const SuiteValue* defaults) {
  entry.allow_only(std::vector<std::string_view>{"name"} + kind.keys + kSharedKeys);
  for (const std::string_view key : kind.keys) {
    if (const SuiteValue* member = defaults != nullptr ? defaults->find(key) : nullptr) entry.add_default(*member);
  }
  return entry;
}

void check_rows(size_t rows, const SuiteValue& entry) {
  if (rows <= kMaxRows) return;
  throw entry.error(wg::format("with this the suite has more than {} benchmarks", format_count(kMaxRows)),
                    "Narrow its lists, or split it into several suites.");
}

// Making a row is slow enough that a suite with too many should be refused before any is made.
void check_combinations(const SuiteValue& entries, const SuiteValue* defaults) {
  size_t total = 0;
  for (const SuiteValue* entry : entries.as_list()) {
    const workloads::Kind& kind = kind_of(*entry);
    total += kind.combinations != nullptr ? kind.combinations(completed(*entry, kind, defaults)) : 1;
    check_rows(total, *entry);
  }
}

std::vector<Job> plan_entry(const SuiteValue& written, const SuiteValue* defaults) {
  const workloads::Kind& kind = kind_of(written);
  const SuiteValue entry = completed(written, kind, defaults);
  Job job{.kind = std::string(kind.name)};
  if (defaults != nullptr) apply_table(*defaults, job);
  apply_table(written, job);
  const SuiteValue& marker = *entry.find(kind.marker);
  const SuiteValue* name = entry.find("name");
  if (name != nullptr && name->as_word().empty()) throw name->error("the name is empty");
  job.name = name != nullptr                            ? name->as_word()
             : marker.type() == SuiteValue::Type::kText ? name_from_file(marker.as_text())
                                                        : std::string(kind.name);
  return kind.plan(entry, std::move(job));
}

bool looks_like_suite(const Path& file, std::string_view start) {
  if (file.extension() == ".toml" || file.stem().extension() == ".toml") return true;
  for (std::string_view line : split(start, '\n')) {
    line = trim(line);
    if (line.starts_with("[[benchmark") || line.starts_with("[defaults]")) return true;
    if (line.starts_with("HloModule ")) break;
  }
  return false;
}

bool is_suite_as_it_stands(std::string_view text) {
  try {
    return SuiteValue::parse(std::string(text), "", {}).find("benchmark") != nullptr;
  } catch (const Error&) {
    return false;
  }
}

// A string may hold a fence, so only what is no suite as it stands is unwrapped. One with a slip is still a suite.
std::string unwrapped(const std::string& text) {
  const std::string_view before_fence = std::string_view(text).substr(0, text.find("```"));
  if (before_fence.starts_with("[[benchmark]]") || contains(before_fence, "\n[[benchmark]]")) return text;
  std::string inner = text;
  return logs::unwrap(inner) && !is_suite_as_it_stands(text) ? inner : text;
}

// The text of a suite. Nothing for a module, whose bytes stay in `input`.
std::optional<std::string> read_if_suite(const Path& file, Input& input) {
  constexpr size_t kSniffedBytes = 1 << 16;
  std::string start(input.peek(kSniffedBytes));
  const bool starts_like_suite = looks_like_suite(file, start);
  logs::unwrap(start);
  if (!looks_like_suite(file, start) && !(starts_like_suite && is_suite_as_it_stands(input.peek(kMaxSuiteBytes))))
    return std::nullopt;
  std::string text = input.read_all(kMaxSuiteBytes);
  normalize_text(text);
  return unwrapped(text);
}

}  // namespace

std::vector<Job> parse_suite(std::string text, const std::string& name, const Path& folder) {
  const SuiteValue suite = SuiteValue::parse(std::move(text), name, folder);
  suite.allow_only({"version", "defaults", "benchmark"});
  if (const SuiteValue* version = suite.find("version"); version != nullptr && version->as_integer(1) > kSuiteVersion) {
    throw version->error(wg::format("this warpgauge reads suites of version {}", kSuiteVersion), "Upgrade warpgauge.");
  }
  const SuiteValue* defaults = suite.find("defaults");
  if (defaults != nullptr) defaults->allow_only(keys_of_any_kind());
  const SuiteValue* entries = suite.find("benchmark");
  if (entries == nullptr || entries->as_list().empty()) {
    throw Error(wg::format("{} names no benchmark", name), "Add [[benchmark]], then file = \"module.hlo\" below it.");
  }
  check_combinations(*entries, defaults);
  std::vector<Job> jobs;
  std::set<std::string> names;
  size_t rows = 0;
  Problems problems;
  for (const SuiteValue* entry : entries->as_list()) {
    const SuiteValue* problem = entry->find("problem");
    if (problem == nullptr && defaults != nullptr && entry->find("command") == nullptr)
      problem = defaults->find("problem");
    for (Job& job : plan_entry(*entry, defaults)) {
      if (problem != nullptr) problems.add(*problem, job);
      rows += job.cases.size();
      check_rows(rows, *entry);
      if (!names.insert(job.name).second) {
        throw entry->error(wg::format("a second benchmark is named '{}'", job.name), "Give it a name of its own.");
      }
      jobs.push_back(std::move(job));
    }
  }
  return jobs;
}

std::vector<Job> load_jobs(const std::vector<std::string>& files, const Path& scratch,
                           const std::optional<std::string>& module) {
  std::map<std::string, int> files_named;
  for (const std::string& file : files) ++files_named[name_from_file(file)];
  std::vector<Job> jobs;
  for (const std::string& file : files) {
    if (file.ends_with(".cu") || file.ends_with(".ptx") || file.ends_with(".cubin")) {
      throw Error(wg::format("{} does not say how to launch its kernel", file),
                  "Name it in a suite with its grid and arguments, as examples/kernels.toml does.");
    }
    if (!list_folder(file, "*module_*").empty()) {
      const std::string name =
          files_named[name_from_file(file)] > 1 ? file : std::filesystem::canonical(file).filename().string();
      // So that two functions of one dump are not paired with each other.
      jobs.push_back(workloads::hlo_job({.name = module ? name + "." + *module : name}, file));
      continue;
    }
    Input input = logs::open_verbatim(file);
    if (std::optional<std::string> text = read_if_suite(file, input)) {
      const Path folder = is_file(file) && !file.starts_with("/dev/") ? Path(file).parent_path() : Path();
      std::ranges::move(parse_suite(std::move(*text), input.name(), folder), std::back_inserter(jobs));
      continue;
    }
    // Files with the same name in different folders keep their paths as names.
    const std::string name = file == "-"                             ? "stdin"
                             : files_named[name_from_file(file)] > 1 ? file
                                                                     : name_from_file(file);
    Path readable = file;
    if (!is_file(file) || file.starts_with("/dev/") || file.starts_with("/proc/")) {
      readable = scratch / std::to_string(jobs.size()) / safe_file_name(name);
      write_file(readable, input.read_all());
    }
    if (files.size() == 1) hlo::read_module_file(readable);
    jobs.push_back(workloads::hlo_job({.name = name}, readable));
    jobs.back().cases[0].workload.file = file;
  }
  return jobs;
}

}  // namespace wg::suite
