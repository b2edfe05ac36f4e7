#pragma once

#include <cstdint>
#include <string_view>

namespace wg::trace {

// XLA's name for a kind of copy in CUPTI's numbering, which Nsight Systems shares.
constexpr std::string_view copy_name(int64_t kind) {
  constexpr std::string_view kHostToDevice = "MemcpyH2D";
  constexpr std::string_view kDeviceToHost = "MemcpyD2H";
  constexpr std::string_view kOnDevice = "MemcpyD2D";
  constexpr std::string_view kNames[] = {"Memcpy",           kHostToDevice,     kDeviceToHost, kHostToDevice,
                                         kDeviceToHost,      kOnDevice,         kOnDevice,     kOnDevice,
                                         kOnDevice,          "MemcpyH2H",       "MemcpyP2P",   "UnifiedMemcpyH2D",
                                         "UnifiedMemcpyD2H", "UnifiedMemcpyD2D"};
  return kNames[kind >= 0 && kind < static_cast<int64_t>(std::size(kNames)) ? kind : 0];
}

}  // namespace wg::trace
