#pragma once

#include "timing/session.hpp"

namespace wg::timing {

// Makes one call, and gives how long `stream` was still busy after it had returned: the GPU's time or less, whatever
// the host spent on compiling and loading.
double time_first_call(const std::function<void()>& launch, void* stream);

// Times someone else's functions, which say that they queue their work on `stream`, in whichever way their traits
// allow. Those with like traits take turns. Leaves the caller's context as it found it. Throws NoWork or Error.
void time_callbacks(Session& session, void* stream, std::span<Candidate> candidates);

// Session::race_on_stream() for such functions, which must keep to that stream.
size_t race_callbacks(Session& session, void* stream, std::span<Candidate> candidates, std::optional<Metric> metric);

}  // namespace wg::timing
