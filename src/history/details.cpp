#include "history/details.hpp"

#include <zstd.h>
#include <zstd_errors.h>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/hash.hpp"
#include "base/input.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "model/result_json.hpp"

namespace wg::history {
namespace {

constexpr const char* kDetailsName = "a run in the history";

// From the end of `key` up to the first of `ends`; empty if the key is not there.
std::string_view text_after(std::string_view text, std::string_view key, std::string_view ends) {
  const size_t at = text.find(key);
  if (at == std::string_view::npos) return {};
  text.remove_prefix(at + key.size());
  return text.substr(0, text.find_first_of(ends));
}

// A quote inside a name is escaped, so no name can match a key.
std::string_view time_in_line(std::string_view line) {
  const size_t start = line.find(R"("time":{)");
  if (start == std::string_view::npos) return {};
  int depth = 0;
  bool in_string = false;
  for (size_t i = start; i < line.size(); ++i) {
    if (line[i] == '\\') {
      ++i;
    } else if (line[i] == '"') {
      in_string = !in_string;
    } else if (!in_string && line[i] == '{') {
      ++depth;
    } else if (!in_string && line[i] == '}' && --depth == 0) {
      return line.substr(start, i - start);
    }
  }
  return {};
}

}  // namespace

std::string pack_text(std::string_view text) {
  std::string packed(ZSTD_compressBound(text.size()), '\0');
  const std::unique_ptr<ZSTD_CCtx, size_t (*)(ZSTD_CCtx*)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  if (!context) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  const size_t size = ZSTD_compress2(context.get(), packed.data(), packed.size(), text.data(), text.size());
  if (ZSTD_getErrorCode(size) == ZSTD_error_memory_allocation) throw std::bad_alloc();
  if (ZSTD_isError(size) != 0) throw Error(wg::format("cannot compress a run: {}", ZSTD_getErrorName(size)));
  packed.resize(size);
  return packed;
}

std::string pack_details(const Results& results) {
  std::string lines = replace_all(results_text({results.started_at, results.machine}), "\n", "");
  for (const Benchmark& benchmark : results.benchmarks)
    lines.append("\n").append(compact_json_text(to_json(benchmark)));
  return pack_text(lines);
}

std::string details_text(std::string packed) {
  return Input(kDetailsName, memory_source(std::move(packed))).read_all();
}

Results unpack_details(std::string packed, std::span<const size_t> positions) {
  const std::string name = kDetailsName;
  const std::string text = details_text(std::move(packed));
  const std::vector<std::string_view> lines = split(text, '\n');
  Results results = parse_results(lines.front(), name);
  for (const size_t position : positions) {
    if (position + 1 >= lines.size()) throw Error(name + " is damaged", "Restore the history from a copy.");
    results.benchmarks.push_back(benchmark_from_json(parse_json(lines[position + 1], name), name));
  }
  return results;
}

std::optional<double> number_after(std::string_view text, std::string_view key) {
  return parse_real(text_after(text, key, ",}"));
}

std::vector<OtherTimes> unpack_other_times(std::string packed) {
  const std::string text = details_text(std::move(packed));
  const std::vector<std::string_view> lines = split(text, '\n');
  std::vector<OtherTimes> all;
  for (const std::string_view line : std::span(lines).subspan(1)) {
    const std::string_view time = time_in_line(line);
    all.push_back({.write_back_ns = number_after(time, R"("write_back_ns":)"),
                   .span_ns = number_after(time, R"("span_ns":)"),
                   .loop_ns = number_after(time, R"("loop_ns":)"),
                   .loop_ci_low_ns = number_after(time, R"("loop_ci_low_ns":)"),
                   .loop_ci_high_ns = number_after(time, R"("loop_ci_high_ns":)"),
                   .limited_by = std::string(text_after(time, R"("limited_by":")", "\"")),
                   .is_callable = contains(line, R"("workload":{"kind":"callback")")});
  }
  return all;
}

std::string fingerprint_of(const Results& results) {
  std::string identity = wg::format("{}\n{}\n", results.started_at, results.machine.host);
  for (const Benchmark& benchmark : results.benchmarks) {
    identity += wg::format("{} {} {} {}\n", benchmark.name, name_of(benchmark.status), benchmark.gpu_uuid.value_or(""),
                           benchmark.time ? benchmark.time->median_ns : 0);
    if (benchmark.time && benchmark.time->loop_ns) identity += wg::format("{}\n", *benchmark.time->loop_ns);
  }
  return content_hash(identity);
}

}  // namespace wg::history
