#pragma once

#include <string>

#include "model/machine.hpp"

namespace wg::device {

// What this machine is. It loads NVML if there is one, and starts neither CUDA nor a plugin.
Machine describe_machine();

// 13000 as "13.0".
std::string cuda_version_text(int version);

}  // namespace wg::device
