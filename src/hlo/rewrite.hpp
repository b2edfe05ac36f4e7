#pragma once

#include <cstdint>

#include "hlo/module.hpp"

// The changes that XLA's runner makes to a module before it compiles it.
namespace wg::hlo {

// Makes every loop run `trips` times, or as often as it would anyway if that is known and fewer.
void fix_trip_counts(Module& module, int64_t trips);

// An infeed gives zeros, and an outfeed sends nothing. With `keep_outfeed_operands`, which needs XLA's GPU backend,
// what it would have sent is still computed.
void remove_feeds(Module& module, bool keep_outfeed_operands);

// The first instruction that waits for a program on the host: an infeed, outfeed, or send or receive. Null if none.
const Instruction* find_host_transfer(const Module& module);

}  // namespace wg::hlo
