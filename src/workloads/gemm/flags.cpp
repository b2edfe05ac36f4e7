#include "workloads/gemm/flags.hpp"

#include <algorithm>
#include <cmath>

#include "base/format.hpp"
#include "base/random.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "suite/job.hpp"

namespace wg::workloads::gemm {
namespace {

constexpr FlagInfo kFlags[] = {
    {"m", "LIST", "Rows of D (default: 1024). A LIST holds values and FIRST:LAST:STEP ranges, with commas between",
     "Problem"},
    {"n", "LIST", "Columns of D (default: 1024)"},
    {"k", "LIST", "Length of each sum (default: 1024)"},
    {"A", "TYPE:LAYOUT", "f32, tf32, f64, f16, bf16, e4m3 (or fp8), e5m2 or s8; column or row (default: f32:column)"},
    {"B", "TYPE:LAYOUT", "As for A; * omits a part (default: like A)"},
    {"C", "TYPE:LAYOUT", "As for A (default: the usual output type for A, by columns)"},
    {"D", "TYPE:LAYOUT", "The same as C"},
    {"accum", "TYPE", "The accumulator: f32, f16, f64 or s32"},
    {"alpha", "LIST", "Factor of A B (default: 1)"},
    {"beta", "LIST", "Factor of C (default: 0)"},
    {"batch_count", "LIST", "Products in a strided batch (default: 1)"},
    {"dist", "FILL",
     "Inputs, such as uniform,min:-1,max:1,scale:-1; scale:S rounds to multiples of 2^-S, and is 0 if left out"},
    {"operation", "NAME", "Only Gemm"},
    {"gemm_kind", "NAME", "Only universal"},
    {"providers", "LIST", "cublas, cutlass or both (default: cutlass if a flag selects its kernels, else cublas)",
     "Candidates"},
    {"algorithms", "N", "How many of cuBLASLt's algorithms to try, in the order that it proposes them (default: 1)"},
    {"split_k_slices", "LIST", "Split each sum this many ways; with 1, cuBLAS decides for itself"},
    {"split_k_mode", "LIST", "serial or parallel"},
    {"kernels", "LIST", "CUTLASS kernels whose names hold these patterns, such as cutlass_simt*nn"},
    {"ignore-kernels", "LIST", "Leave out kernels whose names hold these"},
    {"kernels-file", "FILE", "More patterns for --kernels, one a line"},
    {"op_class", "LIST", "simt or tensorop"},
    {"cta_m", "LIST", "Select by the block's tile"},
    {"cta_n", "LIST", "The same along n"},
    {"cta_k", "LIST", "The same along k"},
    {"cluster_m", "LIST", "Select by cluster shape"},
    {"cluster_n", "LIST", "The same along n"},
    {"cluster_k", "LIST", "The same along k"},
    {"warps_m", "LIST", "Select by warps in a block"},
    {"warps_n", "LIST", "The same along n"},
    {"warps_k", "LIST", "The same along k"},
    {"inst_m", "LIST", "Select by instruction shape"},
    {"inst_n", "LIST", "The same along n"},
    {"inst_k", "LIST", "The same along k"},
    {"stages", "LIST", "Select by pipeline depth; 0 is Hopper's automatic depth"},
    {"min_cc", "LIST", "Select by oldest architecture: 50, 80 or 90"},
    {"max_cc", "LIST", "Select by newest architecture: 90 or 1024"},
    {"raster_order", "LIST", "For Hopper's persistent kernels: heuristic, along_m or along_n (or H, M, N)"},
    {"swizzle_size", "LIST", "For Hopper's persistent kernels: 1, 2, 4 or 8"},
    {kSearchFlag, "", "Try every raster order and swizzle size that is not given"},
    {"cutlass-dir", "DIR", "A CUTLASS checkout (default: $CUTLASS_DIR, or the nvidia-cutlass package)"},
    {"verification-enabled", "BOOL", "Check each candidate once against f64 arithmetic on the host (default: true)",
     "Verification"},
    {"verification-providers", "NAME", "Only host"},
    {"epsilon", "X", "Use the CUTLASS profiler's relative test instead of a tolerance from the types and k"},
    {"nonzero-floor", "X", "For that test (default: 1/256)"},
    {"save-workspace", "WHEN",
     "Write the tensors as .mat text into the current folder: never, incorrect or always (default: never)"},
};

// Sizes go to the libraries as int.
constexpr int64_t kLargest = INT32_MAX;

}  // namespace

std::span<const FlagInfo> flag_table() { return kFlags; }

Error Flags::error(std::string_view flag, const std::string& message, std::string remedy) const {
  return complain_(flag, Error(message, std::move(remedy)));
}

std::optional<std::string> Flags::text(std::string_view flag) const {
  const auto found = values_.find(flag);
  return found != values_.end() ? std::optional(found->second) : std::nullopt;
}

std::vector<std::string> Flags::words(std::string_view flag) const {
  std::vector<std::string> items;
  const std::optional<std::string> list = text(flag);
  if (!list) return items;
  for (const std::string_view item : split(*list, ',')) {
    if (!trim(item).empty()) items.emplace_back(trim(item));
  }
  if (items.empty()) throw error(flag, "needs a value");
  return items;
}

void Flags::expand_range(std::string_view flag, std::string_view item, std::vector<int64_t>& values) const {
  std::vector<std::string_view> parts = split(item, ':');
  const bool logarithmic = parts[0] == "randlg2";
  const bool random = logarithmic || parts[0] == "rand";
  if (random) parts.erase(parts.begin());
  std::vector<int64_t> numbers;
  numbers.reserve(parts.size());
  for (const std::string_view part : parts) numbers.push_back(parse_integer(part).value_or(-1));
  const size_t most = random ? 4 : 3;
  const bool well_formed =
      numbers.size() >= (random ? 3 : 1) && numbers.size() <= most &&
      std::ranges::all_of(numbers, [](int64_t number) { return number >= 0 && number <= kLargest; });
  if (well_formed && numbers.size() == 1) numbers.push_back(numbers[0]);
  numbers.resize(most, 1);
  const auto [first, last, step] = std::tuple(numbers[0], numbers[1], numbers.back());
  if (!well_formed || last < first || step == 0) {
    throw error(flag, wg::format("'{}' is not a whole number or a range", item),
                "Write it like 512, 512,1024 or 256:4096:256.");
  }
  const int64_t count = random ? numbers[2] : (last - first) / step + 1;
  if (values.size() + count > suite::kMaxRows)
    throw error(flag, wg::format("'{}' makes more than {} values", item, format_count(suite::kMaxRows)),
                "Use a larger step.");
  Random generator(Random(first).next() ^ static_cast<uint64_t>(flag[0]));
  for (int64_t i = 0; i < count; ++i) {
    const double drawn = logarithmic
                             ? std::exp2(generator.uniform(std::log2(std::max<int64_t>(first, 1)), std::log2(last + 1)))
                             : generator.uniform(first, last + 1);
    values.push_back(random ? std::max(step, static_cast<int64_t>(drawn) / step * step) : first + i * step);
  }
}

std::vector<int64_t> Flags::integers(std::string_view flag, std::vector<int64_t> fallback, int64_t lowest) const {
  if (!has(flag)) return fallback;
  std::vector<int64_t> values;
  for (const std::string& item : words(flag)) expand_range(flag, item, values);
  if (values.empty() || std::ranges::min(values) < lowest) throw error(flag, wg::format("must be at least {}", lowest));
  return values;
}

std::vector<double> Flags::reals(std::string_view flag, std::vector<double> fallback) const {
  if (!has(flag)) return fallback;
  std::vector<double> values;
  for (const std::string& item : words(flag)) {
    const std::optional<double> value = parse_real(item);
    if (!value || !std::isfinite(*value)) throw error(flag, wg::format("'{}' is not a number", item));
    values.push_back(*value);
  }
  return values;
}

std::vector<size_t> Flags::choices(std::string_view flag, const std::vector<std::string_view>& choices) const {
  std::vector<size_t> chosen;
  for (const std::string& word : words(flag)) {
    const auto found = std::ranges::find(choices, to_lower(word));
    if (found == choices.end()) throw error(flag, wg::format("cannot be '{}'", word), suggest_choice(word, choices));
    chosen.push_back(found - choices.begin());
  }
  return chosen;
}

bool Flags::enabled(std::string_view flag, bool fallback) const {
  const std::vector<size_t> chosen = choices(flag, {"true", "false", "1", "0"});
  return chosen.empty() ? fallback : chosen.back() % 2 == 0;
}

Type Flags::parse_type(std::string_view flag, std::string_view word) const {
  const std::string lower = to_lower(word);
  // The profiler takes fe4m3 and fe5m2 as well.
  const std::string name = lower == "fp8" || lower == "f8" ? "e4m3" : lower.starts_with("fe") ? lower.substr(1) : lower;
  const auto names = enum_names(Type{});
  const auto found = std::ranges::find(names, name);
  if (found != names.end()) return static_cast<Type>(found - names.begin());
  throw error(flag, wg::format("'{}' is not a type", word), wg::format("Choose from: {}.", join(names, ", ")));
}

std::vector<Type> Flags::types(std::string_view flag) const {
  std::vector<Type> chosen;
  for (const std::string& word : words(flag)) chosen.push_back(parse_type(flag, word));
  return chosen;
}

std::vector<OperandChoice> Flags::operands(std::string_view flag) const {
  if (!has(flag)) return {OperandChoice()};
  std::vector<OperandChoice> chosen;
  for (const std::string& word : words(flag)) {
    const size_t colon = std::min(word.find(':'), word.size());
    const std::string type = word.substr(0, colon);
    const std::string layout = to_lower(word.substr(std::min(colon + 1, word.size())));
    OperandChoice& choice = chosen.emplace_back();
    if (!type.empty() && type != "*") choice.type = parse_type(flag, type);
    if (layout == "column" || layout == "col" || layout == "n") choice.layout = Layout::kColumn;
    if (layout == "row" || layout == "t") choice.layout = Layout::kRow;
    if (!choice.layout && !layout.empty() && layout != "*") {
      throw error(flag, wg::format("'{}' is not a layout", layout), "Choose column or row.");
    }
  }
  return chosen;
}

}  // namespace wg::workloads::gemm
