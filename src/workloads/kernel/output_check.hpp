#pragma once

#include <optional>

#include "model/host_array.hpp"
#include "model/result.hpp"

namespace wg::workloads::kernel {

// Adds one output to a verification. Integers must be equal. A float may differ by `tolerance` times the larger of the
// expected value and the root mean square of them all; the default keeps six tenths of the type's digits.
void compare_output(const HostArray& got, const HostArray& expected, std::optional<double> tolerance,
                    Verification& result);

}  // namespace wg::workloads::kernel
