#include "workloads/python/python_kind.hpp"

#include "base/format.hpp"
#include "base/json_fields.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "device/discovery/python_packages.hpp"
#include "model/result_json.hpp"
#include "python/python.hpp"
#include "workloads/stream_bench.hpp"

namespace wg::workloads {
namespace {

// The package that came with this program wins over any that the interpreter has.
constexpr std::string_view kLoader = R"(
import importlib, os, sys
def entry_module(library, folder):
    os.environ["WARPGAUGE_LIBRARY"] = library
    sys.path.insert(0, folder)
    try:
        return importlib.import_module("warpgauge._entry")
    finally:
        sys.path.remove(folder)
)";

struct PythonSpec {
  std::string interpreter;
  std::string file;
  std::string name;
  std::string point;
  std::string variant;

  static void fields(auto& self, auto& visit) {
    WG_FIELD(interpreter);
    WG_FIELD(file);
    WG_FIELD(name);
    WG_FIELD(point);
    WG_FIELD(variant);
  }
};

struct ListedRow {
  // These two follow the entry's name.
  std::string name;
  std::string point;
  std::map<std::string, std::string> parameters;

  static void fields(auto& self, auto& visit) {
    WG_FIELD(name);
    WG_FIELD(point);
    WG_FIELD(parameters);
  }
};

struct Listing {
  // Point by point, the baseline first.
  std::vector<ListedRow> rows;
  bool needs_gpu = false;
  // Where they are not the defaults.
  std::optional<suite::ModeChoice> mode;
  std::optional<Cache> cache;
  std::optional<std::string> error;
  // Another interpreter may have it.
  bool lacks_module = false;

  static void fields(auto& self, auto& visit) {
    WG_FIELD(rows);
    WG_FIELD(needs_gpu);
    WG_FIELD(mode);
    WG_FIELD(cache);
    WG_FIELD(error);
    WG_FIELD(lacks_module);
  }
};

PythonSpec python_spec_of(const suite::Case& item) {
  return read_json_value<PythonSpec>(parse_json(item.spec, item.name), item.name);
}

// In a wheel the library is inside the package, and in a checkout it is under build/.
std::string package_parent() {
  Path folder = device::own_library();
  for (int up = 0; up < 3; ++up) {
    folder = folder.parent_path();
    for (const Path& parent : {folder, folder / "python"}) {
      if (is_file(parent / "warpgauge/_entry.py")) return parent;
    }
  }
  return folder;
}

Listing list_with(const PythonSpec& spec, int64_t timeout_ns) {
  const TemporaryFolder scratch;
  const Path answer = scratch.path() / "listing.json";
  const std::string source = std::string(kLoader) + "entry_module(*sys.argv[1:3]).write_listing(*sys.argv[3:])";
  const Captured run = run_and_capture({.arguments = {spec.interpreter, "-c", source, device::own_library(),
                                                      package_parent(), spec.file, spec.name, answer}},
                                       timeout_ns);
  if (const auto text = try_read_file(answer)) return read_json_value<Listing>(parse_json(*text, spec.file), spec.file);
  const std::string_view last_words = split(trim(run.errors), '\n').back();
  return {.error = wg::format("{} {} while loading {}{}{}", spec.interpreter,
                              run.timed_out ? "timed out" : run.status.describe(), spec.file,
                              last_words.empty() ? "" : ": ", last_words),
          .lacks_module = last_words.starts_with("ModuleNotFoundError")};
}

// Also chooses the interpreter: the first that has what the file imports.
Listing list_rows(PythonSpec& spec, int64_t timeout_ns) {
  std::optional<Listing> first;
  for (const Path& interpreter : device::python_interpreters()) {
    spec.interpreter = interpreter;
    Listing listing = list_with(spec, timeout_ns);
    if (!listing.lacks_module) return listing;
    *listing.error += "\nInstall it, or name a Python that has it in WARPGAUGE_PYTHON.";
    if (!first) first = std::move(listing);
  }
  return first.value_or(Listing{.error = "there is no Python\nName one in WARPGAUGE_PYTHON."});
}

std::vector<suite::Job> plan_python(const suite::SuiteValue& entry, suite::Job job) {
  const suite::SuiteValue& value = *entry.find("python");
  const std::string& text = value.as_text();
  const size_t colon = text.rfind(':');
  if (colon == std::string::npos || colon + 1 == text.size())
    throw value.error("this names no benchmark in the file", R"(Write it like "kernels.py:softmax".)");
  const Path file = value.folder() / text.substr(0, colon);
  if (!is_file(file)) throw value.error(wg::format("there is no file {}", file.string()));
  PythonSpec spec{.file = std::filesystem::absolute(file).lexically_normal(), .name = text.substr(colon + 1)};
  if (entry.find("name") == nullptr) job.name = spec.name;

  const Listing listing = list_rows(spec, job.settings.timeout_ns.value_or(suite::kDefaultTimeoutNs));
  if (listing.needs_gpu) job.only_on = DeviceKind::kGpu;
  if (!job.settings.mode) job.settings.mode = listing.mode;
  if (!job.settings.cache) job.settings.cache = listing.cache;
  const auto add_case = [&](const ListedRow& row) -> suite::Case& {
    return job.cases.emplace_back(job.name + row.name,
                                  Workload{.kind = "callback", .file = file, .parameters = row.parameters},
                                  compact_json_text(to_json_value(spec)));
  };
  if (listing.error) {
    // Without a GPU, a file that is meant for one may well not load.
    const bool will_be_skipped = job.only_on == DeviceKind::kGpu && device::why_no_gpu();
    add_case({}).error = will_be_skipped ? std::nullopt : listing.error;
  }
  std::map<std::string, std::string> baselines;
  for (const ListedRow& row : listing.rows) {
    spec.point = row.point;
    spec.variant = row.parameters.at("variant");
    suite::Case& item = add_case(row);
    item.rank_group = job.name + row.point;
    item.baseline = baselines.try_emplace(row.point, item.name).first->second;
  }
  return {std::move(job)};
}

std::vector<InputFile> python_inputs(const suite::Case& item, const suite::Settings& /*settings*/) {
  const Path file = python_spec_of(item).file;
  return {{file, InputFile::Follow::kScripts, {file.parent_path()}}};
}

Path interpreter_of(const suite::Job& job) { return python_spec_of(job.cases.front()).interpreter; }

const suite::Case& case_of_variant(std::span<const suite::Case> rivals, const std::string& variant) {
  return *std::ranges::find(rivals, variant, [](const suite::Case& item) { return python_spec_of(item).variant; });
}

void report_rows(const worker::Worker& worker, std::span<const suite::Case> rivals, const std::string& text) {
  const Results results = parse_results(text, worker.job().name);
  for (const auto& [name, version] : results.machine.versions) worker.report_version(name, version);
  for (Benchmark row : results.benchmarks) {
    const Benchmark blank = worker.blank_row(case_of_variant(rivals, row.workload.parameters.at("variant")));
    std::tie(row.name, row.tags, row.workload, row.rank) = std::tie(blank.name, blank.tags, blank.workload, blank.rank);
    worker.report(row);
  }
}

void run_python(worker::Worker& worker) {
  const std::vector<suite::Case>& cases = worker.job().cases;
  const PythonSpec spec = python_spec_of(cases.front());
  worker.begin("loading");
  const python::Object entry = python::Object::import_source("warpgauge_loader", kLoader)
                                   .call("entry_module", device::own_library().string(), package_parent())
                                   .call("Entry", spec.file, spec.name, name_of(worker.request().device),
                                         compact_json_text(to_json_value(worker.settings())));
  for (const std::span<const suite::Case> rivals :
       runs_of(cases, [](const suite::Case& item) { return python_spec_of(item).point; })) {
    worker.begin("making the inputs and running the reference, which is the first variant", rivals.data());
    entry.call("start_point", python_spec_of(rivals.front()).point);
    for (const suite::Case& item : rivals) {
      worker.begin("checking " + item.name, &item);
      entry.call("enter", python_spec_of(item).variant);
    }
    // If it dies now, each is tried alone.
    worker.begin("timing", rivals.size() == 1 ? rivals.data() : nullptr);
    // The results; or a variant that has made the GPU unusable, and how.
    const std::vector<python::Object> answer = entry.call("finish_point").items();
    if (answer.size() > 1) {
      worker.begin("timing", &case_of_variant(rivals, answer[0].as_text()));
      throw Error(answer[1].as_text());
    }
    report_rows(worker, rivals, answer[0].as_text());
  }
}

}  // namespace

Kind python_kind() {
  return {.name = "python",
          .marker = "python",
          .keys = {"python"},
          .plan = plan_python,
          .inputs = python_inputs,
          .run = run_python,
          .interpreter = interpreter_of};
}

}  // namespace wg::workloads
