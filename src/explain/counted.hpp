#pragma once

#include <vector>

#include "explain/observation.hpp"
#include "explain/scenario.hpp"
#include "sass/listing.hpp"

// A walk says what each instruction does, and the card counts only totals. Where they differ the card is right.
namespace wg::explain {

// Where the walk went another way than the card: how often each stretch of code ran, from the samples at which it was
// issued.
void recount_executions(const Observation& launch, const sass::Kernel& kernel, sass::Profile& profile);

// Gives what the card counted beyond the walk to the instructions whose addresses or lanes depended on data.
void hold_to_counters(const Observation& launch, bool has_guesses, std::vector<Item>& items);

// Without the code: an item for each sort of instruction that the card counts.
std::vector<Item> items_from_counters(const Observation& launch, const Card& card);

}  // namespace wg::explain
