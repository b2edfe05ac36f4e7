#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "model/trace_stats.hpp"

namespace wg::trace {

// `launcher` is the file whose code made the launch, or empty. Nothing if neither it nor the name says anything.
std::optional<KernelOrigin> kernel_origin(std::string_view name, std::string_view launcher);

// Adds the notes that need the whole list, such as that a stray cuBLAS kernel is the CUTLASS profiler's verification.
void note_stray_kernels(std::vector<GroupStats>& kernels);

}  // namespace wg::trace
