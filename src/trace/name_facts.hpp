#pragma once

#include <optional>
#include <string_view>

#include "model/trace_stats.hpp"

namespace wg::trace {

// The architecture behind a leading "volta_" or "ampere_", as "SM70".
std::optional<std::string_view> generation_named(std::string_view short_name);

// Fills in the type, tile and architecture that the name spells out.
void decode_name(std::string_view demangled, std::string_view short_name, KernelOrigin& origin);

}  // namespace wg::trace
