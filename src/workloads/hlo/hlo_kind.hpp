#pragma once

#include "workloads/kind.hpp"

namespace wg::workloads {

// A parameter's number or a glob for its name, and the fill for those that it matches.
struct FillRule {
  std::string parameter;
  std::string fill;

  static void fields(auto& self, auto& visit) {
    WG_FIELD(parameter);
    WG_FIELD(fill);
  }
};

struct HloSpec {
  std::string file;
  // Later rules win.
  std::vector<FillRule> fills;
  // Of a variant; they come after the job's.
  std::optional<std::vector<std::string>> flags;

  static void fields(auto& self, auto& visit) {
    WG_FIELD(file);
    WG_FIELD(fills);
    WG_FIELD(flags);
  }
};

// HLO and StableHLO modules, run through a PJRT plugin or jaxlib.
Kind hlo_kind();

// `job`, which has a name, with one case for this module.
suite::Job hlo_job(suite::Job job, const Path& file, const std::vector<FillRule>& fills = {});
HloSpec hlo_spec_of(const suite::Case& item);
std::string hlo_spec_text(const HloSpec& spec);

// Splits text as XLA splits $XLA_FLAGS: at spaces, except inside quotes. Throws Error for what is not a flag.
std::vector<std::string> split_xla_flags(std::string_view text);

}  // namespace wg::workloads
