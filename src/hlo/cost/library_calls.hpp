#pragma once

#include <optional>

#include "hlo/cost/analysis.hpp"

namespace wg::hlo {

// What a custom call to a library that we know has to do; nothing for any other, or if its configuration does not say.
std::optional<Counters> price_library_call(const Instruction& call);

// A call that only tells the compiler something, such as a sharding, and hands its operand on.
bool is_annotation(const Instruction& call);

// Libraries return their scratch memory as a last array of bytes.
bool is_scratch(const Instruction& call, int64_t member);

// The comparisons that order `elements` in runs of `length`, or that pick the `length` largest of each run.
double comparisons(double elements, double length);

}  // namespace wg::hlo
