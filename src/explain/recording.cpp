#include "explain/recording.hpp"

#include <algorithm>
#include <cmath>

#include "base/format.hpp"
#include "base/json_fields.hpp"
#include "model/versioned_json.hpp"

namespace wg::explain {
namespace {

struct StoredCard : Card {
  static void fields(auto& self, auto& visit) {
    WG_FIELD(name);
    WG_FIELD(architecture);
    WG_FIELD(multiprocessors);
    WG_FIELD(max_clock_mhz);
    WG_FIELD(memory_clock_mhz);
    WG_FIELD(memory_bus_bits);
    WG_FIELD(l2_bytes);
  }
};

struct Stored {
  StoredCard card;
  std::optional<std::string> cubin;
  Observation launch;

  static void fields(auto& self, auto& visit) {
    WG_FIELD(card);
    WG_FIELD(cubin);
    WG_FIELD(launch);
  }
};

bool is_shape(const std::vector<int64_t>& sizes, double most) {
  return sizes.size() == 3 && std::ranges::min(sizes) >= 1 && 1.0 * sizes[0] * sizes[1] * sizes[2] <= most;
}

bool is_whole(const Stored& stored) {
  const Observation& launch = stored.launch;
  const auto is_within = [](double value, double most) { return value > 0 && value <= most; };
  return is_shape(launch.grid, 1e15) && is_shape(launch.block, 1024) && is_within(launch.time_ns, 1e15) &&
         is_within(launch.clock_mhz, 1e5) && stored.card.architecture > 0 && stored.card.multiprocessors > 0 &&
         is_within(launch.registers + 1.0, 256) && is_within(launch.shared_bytes + 1.0, 1e9);
}

}  // namespace

std::string explanation_json(const Explanation& explanation) { return json_text(to_versioned_json(explanation)); }

std::string recording_text(const Recording& recording) {
  return compact_json_text(to_json_value(Stored{{recording.card}, recording.cubin, recording.observation})) + "\n";
}

Recording read_recording(std::string_view text, std::string_view name) {
  auto stored = read_json_value<Stored>(parse_json(text, name), name);
  if (!is_whole(stored)) {
    throw Error(wg::format("{} is not the recording of a launch", name),
                "Give a cubin, an object or a library, or a file that WARPGAUGE_EXPLAIN_DIR kept.");
  }
  return {stored.card, std::move(stored.launch), stored.cubin};
}

}  // namespace wg::explain
