#pragma once

#include <optional>
#include <vector>

#include "model/timeline.hpp"
#include "model/trace_stats.hpp"

namespace wg::trace {

// Which activities take part, and under which name.
struct Selection {
  Grouping grouping = Grouping::kKernel;
  // Copies and sets instead of kernels.
  bool transfers = false;
  // Nothing takes every phase.
  std::optional<Phase> phase;
};

// Sorts activities into groups with two table look-ups.
class Grouper {
 public:
  static constexpr uint32_t kNone = UINT32_MAX;

  Grouper(const Timeline& timeline, const Selection& selection);

  uint32_t group_of(const Activity& activity) const {
    // One of the two holds the group; the other holds 0, or kNone to leave the activity out.
    return by_operation_[activity.operation] | by_site_[activity.site];
  }
  uint32_t size() const { return names_.size(); }
  const std::string& name(uint32_t group) const { return names_[group]; }
  bool is_by_name() const { return by_name_; }

 private:
  std::vector<uint32_t> by_operation_;
  std::vector<uint32_t> by_site_;
  Interner<std::string> names_;
  bool by_name_;
};

// Longest first, then by name.
std::vector<GroupStats> group_stats(const Timeline& timeline, const Selection& selection);
std::vector<GroupStats> host_range_stats(const Timeline& timeline);

}  // namespace wg::trace
