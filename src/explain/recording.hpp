#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/files.hpp"
#include "explain/observation.hpp"
#include "model/card.hpp"
#include "model/explanation.hpp"

// The JSON of this folder. An observation is kept so that the rules can be run on it again without a GPU.
namespace wg::explain {

struct Recording {
  Card card;
  Observation observation;
  // From the recording's folder.
  std::optional<std::string> cubin;
};

// What `warpgauge explain --json` prints.
std::string explanation_json(const Explanation& explanation);

std::string recording_text(const Recording& recording);
// Throws Error.
Recording read_recording(std::string_view text, std::string_view name);

}  // namespace wg::explain
