#include "model/result_json.hpp"

#include "base/format.hpp"
#include "base/input.hpp"
#include "base/json_fields.hpp"

namespace wg {

Json to_json(const Machine& machine) { return to_json_value(machine); }
Json to_json(const Benchmark& benchmark) { return to_json_value(benchmark); }

Benchmark benchmark_from_json(const Json& json, std::string_view name) {
  return read_json_value<Benchmark>(json, name);
}

std::string results_text(const Results& results) { return json_text(to_versioned_json(results)); }

Results parse_results(std::string_view text, std::string_view name) {
  const Json json = parse_json(text, name);
  if (!json.contains("schema_version") || !json.contains("benchmarks")) {
    throw Error(wg::format("{} is not a warpgauge results file", name),
                "Give the results.json that 'warpgauge run --out DIR' writes, or its folder.");
  }
  if (json["schema_version"] != kSchemaVersion) {
    throw Error(wg::format("{} has schema_version {}; this warpgauge reads {}", name,
                           compact_json_text(json["schema_version"]), kSchemaVersion),
                "Upgrade warpgauge.");
  }
  return read_json_value<Results>(json, name);
}

Results load_results(const Path& path) {
  const Path file = is_folder(path) ? path / kResultsFileName : path;
  return parse_results(read_text(file), file.string());
}

}  // namespace wg
