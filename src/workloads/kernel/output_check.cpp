#include "workloads/kernel/output_check.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace wg::workloads::kernel {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

double root_mean_square(const HostArray& array) {
  const size_t count = array.components();
  double squares = 0;
  for (size_t i = 0; i < count; ++i) {
    const double value = array.component(i);
    if (std::isfinite(value)) squares += value * value;
  }
  return std::sqrt(squares / static_cast<double>(count));
}

}  // namespace

void compare_output(const HostArray& got, const HostArray& expected, std::optional<double> tolerance,
                    Verification& result) {
  if (got.bytes != expected.bytes) {
    const ElementInfo& info = info_of(got.type);
    const bool exact = info.kind != NumberKind::kFloat;
    const double share = exact ? 0 : tolerance.value_or(std::exp2(-0.6 * info.mantissa_bits));
    const double typical = root_mean_square(expected);
    // Two 64-bit integers can differ and still be the same double.
    if (exact) result.tolerance_used = kInfinity;
    for (size_t i = 0, count = got.components(); i < count; ++i) {
      const double a = got.component(i);
      const double b = expected.component(i);
      if (a == b || (std::isnan(a) && std::isnan(b))) continue;
      const double difference = std::isfinite(a - b) ? std::abs(a - b) : kInfinity;
      const double allowed = std::isfinite(b) ? share * std::max(std::abs(b), typical) : 0;
      result.largest_difference = std::max(result.largest_difference, difference);
      result.tolerance_used = std::max(result.tolerance_used, allowed > 0 ? difference / allowed : kInfinity);
    }
  }
  result.passed = result.tolerance_used <= 1;
}

}  // namespace wg::workloads::kernel
