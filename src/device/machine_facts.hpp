#pragma once

#include "model/machine.hpp"

namespace wg::device {

// What this machine is. It asks NVML about the GPUs, and starts CUDA only if there is no NVML.
Machine describe_machine();

}  // namespace wg::device
