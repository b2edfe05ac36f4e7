#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "model/machine.hpp"

namespace wg::workloads {

// One thing that warpgauge can make use of.
struct Check {
  std::string name;
  std::string needed_for;
  bool found = false;
  // What was found, or why it cannot be used.
  std::string detail;
  std::optional<std::string> remedy;

  static void fields(auto& self, auto& visit) {
    WG_FIELD(name);
    WG_FIELD(needed_for);
    WG_FIELD(found);
    WG_FIELD(detail);
    WG_FIELD(remedy);
  }
};

struct Diagnosis {
  Machine machine;
  std::vector<Check> checks;

  static void fields(auto& self, auto& visit) {
    WG_FIELD(machine);
    WG_FIELD(checks);
  }
};

// Looks for each prerequisite in the way that a run would.
Diagnosis diagnose(const std::optional<Path>& plugin);

}  // namespace wg::workloads
