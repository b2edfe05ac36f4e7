#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "model/timeline.hpp"

namespace wg::trace {

// One plane of an XSpace as it was streamed. Its tables of names follow its events in the file, so events are first
// reduced to what they have in common, and given their meaning at the end.
struct RawPlane {
  struct Line {
    std::string name;
    size_t end_event = 0;
  };
  struct EventMetadata {
    std::string name;
    std::vector<std::string> stats;
  };

  int64_t id = 0;
  std::string name;
  // Each is an XEvent that holds only its metadata id and those of its stats that are text.
  Interner<std::string> signatures;
  // `operation` holds the signature.
  PodVector<Activity> events;
  std::vector<Line> lines;
  std::unordered_map<int64_t, EventMetadata> event_metadata;
  std::unordered_map<int64_t, std::string> stat_names;
  // Serialized XStats.
  std::vector<std::string> stats;
};

bool is_wanted_plane(std::string_view name);
// Derived lines repeat the time of the streams, and other programs' host lines are not device work.
bool is_wanted_line(std::string_view name);

// Throws wire::Malformed.
void add_plane(RawPlane plane, Timeline& timeline);

}  // namespace wg::trace
