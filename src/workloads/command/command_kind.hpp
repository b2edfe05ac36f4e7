#pragma once

#include "workloads/kind.hpp"

namespace wg::workloads {

// Someone else's program, recorded as by `trace` and timed by a kernel's name or an NVTX range.
Kind command_kind();

}  // namespace wg::workloads
