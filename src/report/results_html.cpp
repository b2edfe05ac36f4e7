#include "report/results_html.hpp"

#include <algorithm>

#include "base/embedded.hpp"
#include "base/format.hpp"
#include "base/json_fields.hpp"
#include "base/text.hpp"
#include "model/comparison_json.hpp"
#include "model/result_json.hpp"
#include "report/html.hpp"
#include "report/results_export.hpp"
#include "report/roofline_table.hpp"
#include "report/shown_times.hpp"
#include "report/sweep_charts.hpp"

WG_EMBEDDED(results_css)
WG_EMBEDDED(changes_js)
WG_EMBEDDED(explanation_js)
WG_EMBEDDED(benchmark_js)
WG_EMBEDDED(sweeps_js)
WG_EMBEDDED(results_js)

namespace wg::report {
namespace {

// These keep the page of a large suite to some megabytes.
constexpr size_t kSamplesPerPage = 500'000;
constexpr size_t kMostSamplesPerBenchmark = 5'000;

// Keeping the extremes instead would bend the distribution. The page says when it shows a selection.
void keep_every(std::vector<double>& values, size_t stride) {
  size_t kept = 0;
  for (size_t i = 0; i < values.size(); i += stride) values[kept++] = values[i];
  values.resize(kept);
}

Json shown_json(const ShownTimes& shown) {
  Json json = Json::object();
  if (shown.write_back_ns) json["write_back_ns"] = *shown.write_back_ns;
  if (shown.span_ns) json["span_ns"] = *shown.span_ns;
  if (shown.loop_ns) json["loop_ns"] = *shown.loop_ns;
  if (!shown.sentence.empty()) json["sentence"] = shown.sentence;
  return json;
}

std::string benchmark_text(Benchmark benchmark, size_t most_samples) {
  const size_t samples = benchmark.time ? benchmark.time->samples_ns.size() : 0;
  const size_t stride = std::max<size_t>(1, (samples + most_samples - 1) / most_samples);
  if (benchmark.time) {
    keep_every(benchmark.time->samples_ns, stride);
    keep_every(benchmark.time->sample_clocks_mhz, stride);
  }
  const std::string summary = benchmark.roofline ? roofline_summary(*benchmark.roofline) : "";
  if (benchmark.roofline) benchmark.roofline->rows = group_alike(benchmark.roofline->rows);
  Json json = to_json(benchmark);
  if (benchmark.roofline) json["roofline"]["summary"] = summary;
  json["shown"] = shown_json(shown_times(benchmark));
  json["sample_count"] = samples;
  json["sample_stride"] = stride;
  return compact_json_text(json);
}

std::string page_data(const Results& results) {
  const size_t most_samples = std::clamp<size_t>(kSamplesPerPage / std::max<size_t>(1, results.benchmarks.size()), 50,
                                                 kMostSamplesPerBenchmark);
  std::vector<std::string> benchmarks;
  benchmarks.reserve(results.benchmarks.size());
  for (const Benchmark& benchmark : results.benchmarks) benchmarks.push_back(benchmark_text(benchmark, most_samples));
  return wg::format(R"({{"started_at":{},"machine":{},"benchmarks":[{}],"sweeps":{}}})",
                    compact_json_text(results.started_at), compact_json_text(to_json(results.machine)),
                    join(benchmarks, ","), compact_json_text(to_json_value(sweep_charts(results))));
}

}  // namespace

std::string results_html(const Results& results, const Comparison* comparison, const Trends* trends) {
  Page page{.title = "warpgauge results", .style = std::string(embedded_results_css())};
  page.body =
      "<nav aria-label=\"Views\"></nav>\n<div id=\"view\"></div>\n<noscript><p>The charts need JavaScript.</p>" +
      to_html(summary_table(results)) + "</noscript>\n" + json_element("results-data", page_data(results));
  if (comparison != nullptr) page.body += json_element("comparison-data", compact_text(*comparison));
  if (trends != nullptr) page.body += json_element("trends-data", compact_text(*trends));
  for (const std::string_view script : {embedded_changes_js(), embedded_explanation_js(), embedded_benchmark_js(),
                                        embedded_sweeps_js(), embedded_results_js()}) {
    page.script += script;
  }
  return html_page(page);
}

}  // namespace wg::report
