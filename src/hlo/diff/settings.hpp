#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "hlo/module.hpp"
#include "model/difference.hpp"

// An instruction's attributes and backend_config by name, in a form that its encoding and XLA's version do not change.
namespace wg::hlo::diff {

struct Settings {
  // What the instruction computes.
  std::map<std::string, std::string> fixed;
  // What XLA's autotuner picks: tiles, warps, a library's algorithm.
  std::map<std::string, std::string> tuned;
};

// Without names, metadata, channel numbers and estimates of cost.
std::map<std::string, std::string> attributes_of(const Instruction& instruction);
Settings read_backend_config(const Instruction& instruction);
// Both of those, with the tuning of all that a fusion holds.
Settings settings_of(const Instruction& instruction);

// Whether leaving the setting out says the same. Each version of XLA prints other such fields.
bool is_default_setting(std::string_view value);
std::vector<Difference> setting_differences(const std::map<std::string, std::string>& before,
                                            const std::map<std::string, std::string>& after);

// What generates or supplies the code: "Triton", "cuBLASLt", "cuDNN", "XLA", or another call's target.
std::string backend_of(const Instruction& instruction);
// Whether the autotuner weighs this backend against others.
bool is_tuned_backend(std::string_view backend);
// Whether it is a call whose configuration only its author knows.
bool has_own_keys(const Instruction& instruction);

// A matrix product or convolution, as an operation or as a library's call.
bool is_product(const Instruction& instruction);
// The type and precision in which a product multiplies: "f32", "f32 highest".
std::string math_of(const Instruction& product);

}  // namespace wg::hlo::diff
