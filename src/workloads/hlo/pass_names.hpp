#pragma once

#include <string>
#include <vector>

namespace wg::workloads {

// A note for each pass that $XLA_FLAGS turns off or on, and that the XLA in this process does not have.
std::vector<std::string> unknown_pass_notes();
std::string unknown_pass_note(std::string_view flag, std::string_view pass);

}  // namespace wg::workloads
