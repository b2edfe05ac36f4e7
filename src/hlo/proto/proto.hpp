#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "hlo/module.hpp"

namespace wg::hlo {

// Reads an HloModuleProto, alone or inside an HloProto, HloSnapshot, HloUnoptimizedSnapshot or
// HloModuleProtoWithConfig. Null if the bytes are none of these; throws Error if they are one with a fault.
std::shared_ptr<Module> read_proto(std::string bytes);

// The module as an HloModuleProto. Constants that the dump left out get the values that XLA's own parser gives them.
// XLA's passes fail on a module that comes with a schedule, so it can be left out.
std::string write_proto(const Module& module, bool with_schedule = true);

}  // namespace wg::hlo
