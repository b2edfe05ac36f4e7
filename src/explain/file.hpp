#pragma once

#include <optional>
#include <string>

#include "base/files.hpp"
#include "model/explanation.hpp"

namespace wg::explain {

struct Selection {
  // A part of a kernel's name, mangled or not, in which * and ? are wild.
  std::optional<std::string> kernel;
  // 90 for sm_90.
  std::optional<int> architecture;
};

// Of a cubin, fat binary, object, library or program, or the recording of a launch. Throws Error.
Explanation explain_file(const Path& path, const Selection& selection);

}  // namespace wg::explain
