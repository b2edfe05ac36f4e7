#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>

#include "device/cupti/cupti_client.hpp"

namespace wg::device {

// By a kernel's mangled name, an instruction's offset and the state of a warp, such as "long_scoreboard".
using PcSamples = std::map<std::string, std::map<uint32_t, std::map<std::string, double>>>;

// Where warps are while `work` runs, once in 2^period cycles. It must leave the device idle. Kernels in a CUDA graph
// are not seen. Throws Error.
PcSamples sample_pcs(const CuptiClient& cupti, void* context, uint32_t period, const std::function<void()>& work);

}  // namespace wg::device
