#pragma once

#include "workloads/kind.hpp"

namespace wg::workloads {

// Users' own kernels, from .cu, .ptx or .cubin files.
Kind kernel_kind();

}  // namespace wg::workloads
