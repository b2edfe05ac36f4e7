#pragma once

#include "workloads/kind.hpp"

namespace wg::workloads {

// A benchmark that a Python file defines with warpgauge.bench(). python/warpgauge/_entry.py is the other half.
Kind python_kind();

}  // namespace wg::workloads
