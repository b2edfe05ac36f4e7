#pragma once

#include <functional>

#include "base/error.hpp"
#include "base/files.hpp"
#include "model/timeline.hpp"

namespace wg::trace {

struct ReadOptions {
  // Read NVTX ranges even where that takes far longer than the kernels.
  bool all_ranges = false;
  // Writes the SQLite export of a .nsys-rep file. Without it, such a file is refused with the command that would.
  std::function<void(const Path& report, const Path& database)> export_report;
};

// A trace in any format that we know, recognised by content, or the traces in a folder as one. Throws Error.
Timeline read_trace(const Path& path, const ReadOptions& options = {});

// Says how to export a report by hand.
Error unexported_report(const Path& report, std::string_view reason);

}  // namespace wg::trace
