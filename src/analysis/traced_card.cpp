#include "analysis/traced_card.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace wg::analysis {
namespace {

struct Datasheet {
  // For the name that CUDA gives. The first match holds.
  std::string_view pattern;
  // As CUDA reports it, which is the boost clock that the datasheet's rates are for.
  double max_clock_mhz;
  double gigabytes_per_s;
  // Tells the models apart that share a name.
  double least_gigabytes = 0;
};

constexpr Datasheet kDatasheets[] = {
    {"*V100S-PCIE*", 1597, 1134},
    {"*V100-PCIE*", 1380, 898},
    {"*V100-SXM2*", 1530, 898},
    {"* T4", 1590, 320},
    {"* A?00 80GB PCIe", 1410, 1935},
    {"* A?00-*", 1410, 2039, 60},
    {"* A?00-*", 1410, 1555},
    {"* A30", 1440, 933},
    {"* A10", 1695, 600},
    {"* A10G", 1710, 600},
    {"* A40", 1740, 696},
    {"*RTX A6000", 1800, 768},
    {"*RTX 3090", 1695, 936},
    {"* L4", 2040, 300},
    {"* L40", 2490, 864},
    {"* L40S", 2520, 864},
    {"*RTX 4090", 2520, 1008},
    {"*RTX 6000 Ada*", 2505, 960},
    {"* H?00 PCIe", 1755, 2039},
    {"* H100 NVL", 1785, 3938},
    {"* H100 80GB HBM3", 1980, 3352},
    {"* H800", 1980, 3352},
    {"* H200 NVL", 1785, 4814},
    {"* H200", 1980, 4814},
    {"* GH200 *", 1980, 4917, 120},
    {"* GH200 *", 1980, 4023},
    {"* B200", 1965, 7672},
    {"* GB200", 2062, 7928},
    {"*RTX 5090", 2407, 1792},
};

}  // namespace

Card card_of(const DeviceProperties& device) {
  // A trace gives the bandwidth itself, which a bus of 4 bits at double data rate turns into a clock.
  Card card{.name = device.name,
            .architecture = device.architecture(),
            .multiprocessors = static_cast<int>(device.multiprocessors),
            .max_clock_mhz = device.clock_khz / 1e3,
            .memory_clock_mhz = device.memory_bytes_per_s / 1e6,
            .memory_bus_bits = 4};
  const auto* sheet = std::ranges::find_if(kDatasheets, [&](const Datasheet& row) {
    return glob_match(row.pattern, device.name) && device.memory_bytes / 1e9 >= row.least_gigabytes;
  });
  // A slice of a card has only a part of its bandwidth.
  if (sheet == std::end(kDatasheets) || contains(device.name, " MIG ")) return card;
  if (card.max_clock_mhz == 0) card.max_clock_mhz = sheet->max_clock_mhz;
  if (card.memory_clock_mhz == 0) card.memory_clock_mhz = sheet->gigabytes_per_s * 1e3;
  return card;
}

}  // namespace wg::analysis
