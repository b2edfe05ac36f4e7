#include "results/kept_module.hpp"

#include <cmath>
#include <unordered_set>

#include "base/input.hpp"
#include "hlo/program.hpp"
#include "hlo/text/parser.hpp"
#include "model/version.hpp"

namespace wg::results {
namespace {

bool has_rows_cost(const hlo::Module& module, const Benchmark& row, const Machine& machine) {
  const auto written_by = machine.versions.find("warpgauge");
  // Prices change between versions.
  if (!row.optimized_cost || written_by == machine.versions.end() || written_by->second != version()) return true;
  const Cost cost = hlo::cost_as_written(module);
  const auto is_near = [](double a, double b) { return std::abs(a - b) <= 1e-6 * std::max(a, b); };
  return cost.unpriced != row.optimized_cost->unpriced ||
         (is_near(cost.flops, row.optimized_cost->flops) &&
          is_near(cost.bytes_accessed, row.optimized_cost->bytes_accessed));
}

bool has_rows_instructions(const hlo::Module& module, const Benchmark& row) {
  if (!row.roofline) return true;
  std::unordered_set<std::string_view> names;
  for (const hlo::Computation* computation : module.computations) {
    for (const hlo::Instruction* instruction : computation->instructions) names.insert(instruction->name);
  }
  double known_ns = 0;
  for (const RooflineRow& each : row.roofline->rows) known_ns += names.contains(each.name) ? each.time_ns : 0;
  return known_ns >= row.roofline->time_ns * row.roofline->attributed_share / 2;
}

}  // namespace

std::optional<std::string> kept_module_text(const Path& results, const Benchmark& row) {
  namespace fs = std::filesystem;
  const auto artifact = row.artifacts.find("optimized_hlo");
  if (artifact == row.artifacts.end() || results == "-") return std::nullopt;
  std::error_code absent;
  const Path place = fs::canonical(results, absent);
  const Path home = is_folder(place) ? place : place.parent_path();
  const Path file = fs::canonical(home / artifact->second, absent);
  // A results file from elsewhere must not make us read, or store, what it does not own.
  if (absent || place.empty() || !is_file(file) || *file.lexically_relative(home).begin() == "..") return std::nullopt;
  try {
    return Input(file).read_all();
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::shared_ptr<hlo::Module> parse_kept_module(std::string text, const Benchmark& row, const Machine& machine) {
  normalize_text(text);
  const auto modules =
      hlo::parse_modules(row.artifacts.at("optimized_hlo"), std::make_shared<std::string>(std::move(text)));
  if (modules.size() == 1 && has_rows_cost(*modules[0], row, machine) && has_rows_instructions(*modules[0], row))
    return modules[0];
  throw Error(row.artifacts.at("optimized_hlo") + " is not the module that was timed",
              "A later run may have replaced it. Give each run an --out of its own.");
}

}  // namespace wg::results
